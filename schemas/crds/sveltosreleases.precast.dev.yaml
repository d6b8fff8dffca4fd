# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sveltosreleases.precast.dev
spec:
  group: precast.dev
  names:
    plural: sveltosreleases
    singular: sveltosrelease
    kind: SveltosRelease
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: SveltosRelease holds the templates and image digests of one Sveltos release's agents. Its name is the release, such as v1.15.0. It is used when spec.sveltos.version has that value, and wins over what is built in. precast import writes it.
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
            description: spec describes the agents. What it leaves out comes from the built-in release of that name, or else is guessed, with a warning.
            type: object
            properties:
              agent:
                description: agent describes sveltos-agent.
                type: object
                properties:
                  digest:
                    description: digest is that of the image that Sveltos runs, as sha256:HEX. Without one the release's tag is used, with a warning.
                    type: string
                  templates:
                    description: templates has one template for each placement, or several if they hold patches. A cluster's agent is built from the first one of its placement that holds only patches that this agent gets.
                    type: array
                    items:
                      description: AgentTemplate is an agent's objects for one placement, without what depends on the cluster or on the settings.
                      type: object
                      required:
                      - placement
                      - deployment
                      properties:
                        companions:
                          description: companions are the Namespace, RBAC and Service that a managed cluster gets with the Deployment, at most one of each kind, without patches. precast sets the Namespace's name, and the namespace of the others and of ServiceAccount subjects. The default is the built-in ones.
                          type: array
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                        deployment:
                          description: "deployment is a whole apps/v1 Deployment. precast sets its namespace, and for Management also its name, the control-plane label and selector, and the four discovery labels, so these are left out. The agent's container is the one that the kubectl.kubernetes.io/default-container annotation names, or else the first. There, these arguments are filled in if they end in \"=\": --cluster-namespace=, --cluster-name=, --cluster-type=, --secret-with-kubeconfig=, --watch-namespaces= and --version=; and --enable-nats-watcher=false follows the nats setting. An image with neither tag nor digest gets the digest, and the registry setting in place of a leading docker.io."
                          x-kubernetes-preserve-unknown-fields: true
                        patches:
                          description: patches lists the patches that Deployment already holds, because it was taken from a patched fleet. They are not applied again, and cannot be changed or removed while this template is used.
                          type: array
                          items:
                            description: HeldPatch is one key of a patch ConfigMap that a template already holds. A patch with the same key and content is the same patch.
                            type: object
                            required:
                            - key
                            - content
                            properties:
                              configMap:
                                description: configMap is where the patch was found, as NAMESPACE/NAME. It is used in messages.
                                type: string
                              content:
                                description: content is that key's value.
                                type: string
                              key:
                                description: key is the key in the ConfigMap's data.
                                type: string
                        placement:
                          description: placement is Management or Managed.
                          type: string
                          enum:
                          - Management
                          - Managed
              applier:
                description: applier describes sveltos-applier, whose placement is always Managed.
                type: object
                properties:
                  digest:
                    description: digest is that of the image that Sveltos runs, as sha256:HEX. Without one the release's tag is used, with a warning.
                    type: string
                  templates:
                    description: templates has one template for each placement, or several if they hold patches. A cluster's agent is built from the first one of its placement that holds only patches that this agent gets.
                    type: array
                    items:
                      description: AgentTemplate is an agent's objects for one placement, without what depends on the cluster or on the settings.
                      type: object
                      required:
                      - placement
                      - deployment
                      properties:
                        companions:
                          description: companions are the Namespace, RBAC and Service that a managed cluster gets with the Deployment, at most one of each kind, without patches. precast sets the Namespace's name, and the namespace of the others and of ServiceAccount subjects. The default is the built-in ones.
                          type: array
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                        deployment:
                          description: "deployment is a whole apps/v1 Deployment. precast sets its namespace, and for Management also its name, the control-plane label and selector, and the four discovery labels, so these are left out. The agent's container is the one that the kubectl.kubernetes.io/default-container annotation names, or else the first. There, these arguments are filled in if they end in \"=\": --cluster-namespace=, --cluster-name=, --cluster-type=, --secret-with-kubeconfig=, --watch-namespaces= and --version=; and --enable-nats-watcher=false follows the nats setting. An image with neither tag nor digest gets the digest, and the registry setting in place of a leading docker.io."
                          x-kubernetes-preserve-unknown-fields: true
                        patches:
                          description: patches lists the patches that Deployment already holds, because it was taken from a patched fleet. They are not applied again, and cannot be changed or removed while this template is used.
                          type: array
                          items:
                            description: HeldPatch is one key of a patch ConfigMap that a template already holds. A patch with the same key and content is the same patch.
                            type: object
                            required:
                            - key
                            - content
                            properties:
                              configMap:
                                description: configMap is where the patch was found, as NAMESPACE/NAME. It is used in messages.
                                type: string
                              content:
                                description: content is that key's value.
                                type: string
                              key:
                                description: key is the key in the ConfigMap's data.
                                type: string
                        placement:
                          description: placement is Management or Managed.
                          type: string
                          enum:
                          - Management
                          - Managed
              driftDetection:
                description: driftDetection describes drift-detection-manager.
                type: object
                properties:
                  digest:
                    description: digest is that of the image that Sveltos runs, as sha256:HEX. Without one the release's tag is used, with a warning.
                    type: string
                  templates:
                    description: templates has one template for each placement, or several if they hold patches. A cluster's agent is built from the first one of its placement that holds only patches that this agent gets.
                    type: array
                    items:
                      description: AgentTemplate is an agent's objects for one placement, without what depends on the cluster or on the settings.
                      type: object
                      required:
                      - placement
                      - deployment
                      properties:
                        companions:
                          description: companions are the Namespace, RBAC and Service that a managed cluster gets with the Deployment, at most one of each kind, without patches. precast sets the Namespace's name, and the namespace of the others and of ServiceAccount subjects. The default is the built-in ones.
                          type: array
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                        deployment:
                          description: "deployment is a whole apps/v1 Deployment. precast sets its namespace, and for Management also its name, the control-plane label and selector, and the four discovery labels, so these are left out. The agent's container is the one that the kubectl.kubernetes.io/default-container annotation names, or else the first. There, these arguments are filled in if they end in \"=\": --cluster-namespace=, --cluster-name=, --cluster-type=, --secret-with-kubeconfig=, --watch-namespaces= and --version=; and --enable-nats-watcher=false follows the nats setting. An image with neither tag nor digest gets the digest, and the registry setting in place of a leading docker.io."
                          x-kubernetes-preserve-unknown-fields: true
                        patches:
                          description: patches lists the patches that Deployment already holds, because it was taken from a patched fleet. They are not applied again, and cannot be changed or removed while this template is used.
                          type: array
                          items:
                            description: HeldPatch is one key of a patch ConfigMap that a template already holds. A patch with the same key and content is the same patch.
                            type: object
                            required:
                            - key
                            - content
                            properties:
                              configMap:
                                description: configMap is where the patch was found, as NAMESPACE/NAME. It is used in messages.
                                type: string
                              content:
                                description: content is that key's value.
                                type: string
                              key:
                                description: key is the key in the ConfigMap's data.
                                type: string
                        placement:
                          description: placement is Management or Managed.
                          type: string
                          enum:
                          - Management
                          - Managed
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
