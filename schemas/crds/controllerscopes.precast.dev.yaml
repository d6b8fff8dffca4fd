# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllerscopes.precast.dev
spec:
  group: precast.dev
  names:
    plural: controllerscopes
    singular: controllerscope
    kind: ControllerScope
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: ControllerScope confines a controller that watches the whole cluster to a set of namespaces.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec names the controller and its namespaces.
            type: object
            required:
            - deployment
            properties:
              deployment:
                description: deployment names the controller's Deployment, generated or among the inputs, in the ControllerScope's namespace.
                type: string
              namespaceSelector:
                description: namespaceSelector adds the Namespaces among the inputs that it matches. It or namespaces is required. It is a selector as kubectl takes it, a mapping of labels, or matchLabels and matchExpressions.
                x-kubernetes-preserve-unknown-fields: true
              namespaces:
                description: namespaces lists the exact namespaces that the controller works in. Its own is always added.
                type: array
                items:
                  type: string
              proxy:
                description: proxy tunes the sidecar.
                type: object
                properties:
                  ownNamespaces:
                    description: ownNamespaces makes a list or watch of Namespaces give only the controller's own, and makes its access reviews agree with what the proxy serves.
                    type: boolean
                  recheck:
                    description: recheck is how often an open watch looks for granted and revoked namespaces, as in 1m. The default is 10s.
                    type: string
                  resources:
                    description: "resources replaces the default, even when empty: requests of 10m CPU and 32Mi, and a limit of 256Mi."
                    type: object
                    properties:
                      limits:
                        description: limits is the most that the container may use.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                      requests:
                        description: requests is what the scheduler sets aside.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
