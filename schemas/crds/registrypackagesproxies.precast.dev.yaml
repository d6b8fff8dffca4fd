# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: registrypackagesproxies.precast.dev
spec:
  group: precast.dev
  names:
    plural: registrypackagesproxies
    singular: registrypackagesproxy
    kind: RegistryPackagesProxy
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: RegistryPackagesProxy says where precast-shim finds Deckhouse's registry-packages-proxy, and who may download from it. Its namespace defaults to d8-cloud-instance-manager.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec describes the proxy.
            type: object
            properties:
              addresses:
                description: addresses lists the IP addresses that the proxy listens on. It excludes nodeSelector.
                type: array
                items:
                  type: string
              caBundle:
                description: caBundle holds the PEM certificates that clients trust at those addresses. A private key is an error.
                type: string
              moduleOwns:
                description: moduleOwns lists the objects that Deckhouse's own module has in the cluster. They are left out of the output.
                type: array
                items:
                  type: string
                  enum:
                  - ClusterRole
                  - ConfigMap
              nodeSelector:
                description: nodeSelector picks Nodes among the inputs, whose InternalIP addresses are then published. It is a selector as kubectl takes it, a mapping of labels, or matchLabels and matchExpressions.
                x-kubernetes-preserve-unknown-fields: true
              port:
                description: port is the proxy's port at every address. The default is 4219.
                type: integer
              publicEndpoint:
                description: publicEndpoint is the https URL that clients try when no address answers.
                type: string
              subjects:
                description: subjects lists the users, groups and service accounts to bind the download role to.
                type: array
                items:
                  type: object
                  required:
                  - kind
                  - name
                  properties:
                    apiGroup:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
