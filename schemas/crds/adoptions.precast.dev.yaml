# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: adoptions.precast.dev
spec:
  group: precast.dev
  names:
    plural: adoptions
    singular: adoption
    kind: Adoption
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Adoption pins what cannot change in objects that already run.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec holds the pins.
            type: object
            properties:
              agents:
                description: agents pins the names that Sveltos gave to live agents.
                type: array
                items:
                  description: AgentPin pins the name of one centralized agent.
                  type: object
                  required:
                  - cluster
                  - feature
                  - name
                  properties:
                    cluster:
                      description: cluster is SveltosCluster/NS/NAME or Cluster/NS/NAME.
                      type: string
                    feature:
                      description: feature is sveltos-agent or drift-detection.
                      type: string
                    name:
                      description: name is the live Deployment's name.
                      type: string
              rollouts:
                description: rollouts pins the selectors that the Rollouts operator gave to live installs.
                type: array
                items:
                  description: RolloutsPin pins the selector of one Argo Rollouts Deployment.
                  type: object
                  required:
                  - namespace
                  - selector
                  properties:
                    namespace:
                      description: namespace is the install's.
                      type: string
                    selector:
                      description: selector is the live Deployment's spec.selector.matchLabels.
                      type: object
                      additionalProperties:
                        type: string
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
