# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: renderconfigs.precast.dev
spec:
  group: precast.dev
  names:
    plural: renderconfigs
    singular: renderconfig
    kind: RenderConfig
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: RenderConfig holds the settings of a render. There is at most one.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec holds the settings. Every one is optional.
            type: object
            properties:
              ignore:
                description: ignore lists the codes of warnings to silence.
                type: array
                items:
                  type: string
              inputs:
                description: inputs says which files and objects are read, and who owns them.
                type: object
                properties:
                  exclude:
                    description: exclude lists files and folders that are not read, as gitignore patterns from this file's folder.
                    type: array
                    items:
                      type: string
                  external:
                    description: 'external selects inputs that exist in the cluster and belong to another tool. They are read and never written, like those annotated precast.dev/external: "true".'
                    type: array
                    items:
                      description: InputSelector selects the inputs that match every field that is set.
                      type: object
                      properties:
                        kind:
                          description: kind is the object's kind, such as ConfigMap or Cluster.
                          type: string
                        labelSelector:
                          description: labelSelector selects by the object's labels, such as env=prod.
                          type: string
                        name:
                          description: name is the object's name. A * matches any text.
                          type: string
                        namespace:
                          description: namespace is the object's namespace. A * matches any text.
                          type: string
                  kustomize:
                    description: kustomize is Auto (the default), which builds a folder as kustomize would when its kustomization, a base or a component lists precast; Always; or Never.
                    type: string
                    enum:
                    - Auto
                    - Always
                    - Never
                  namespace:
                    description: namespace is for namespaced inputs that name none. Under Argo CD the default is the destination's.
                    type: string
                  protectClusters:
                    description: protectClusters marks the clusters in the output so that Argo CD, Flux, Helm and kpt never delete them. It is Auto (the default), which does so in Overrides mode, in a shard and under Argo CD; Always; or Never.
                    type: string
                    enum:
                    - Auto
                    - Always
                    - Never
              rollouts:
                description: rollouts holds settings for the Argo Rollouts installs.
                type: object
                properties:
                  aggregateRoles:
                    description: aggregateRoles writes the three ClusterRoles that extend admin, edit and view. The default is true. Where several renders apply to one cluster, set it to false in all but one.
                    type: boolean
                  allowedScope:
                    description: allowedScope is Any (the default), Cluster or Namespace.
                    type: string
                    enum:
                    - Any
                    - Cluster
                    - Namespace
                  clusterScopedNamespaces:
                    description: clusterScopedNamespaces lists the exact namespaces that may hold a cluster-scoped manager. Empty allows any.
                    type: array
                    items:
                      type: string
                  env:
                    description: env is added to each controller, unless its manager sets that name.
                    type: array
                    items:
                      type: object
                      required:
                      - name
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              required:
                              - key
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                            fieldRef:
                              type: object
                              required:
                              - fieldPath
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                            fileKeyRef:
                              type: object
                              required:
                              - volumeName
                              - path
                              - key
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                            resourceFieldRef:
                              type: object
                              required:
                              - resource
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                            secretKeyRef:
                              type: object
                              required:
                              - key
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                  image:
                    description: image is the controller's image for managers that set none.
                    type: string
                  imagePullPolicy:
                    description: imagePullPolicy is for managers that set none. The default is IfNotPresent.
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    - ""
                  openShiftPlugin:
                    description: openShiftPlugin holds settings for the OpenShift Route traffic plugin.
                    type: object
                    properties:
                      enabled:
                        description: enabled adds the plugin, which the controller downloads at every start.
                        type: boolean
                      location:
                        description: location replaces the plugin's download address.
                        type: string
                  serviceMonitor:
                    description: serviceMonitor adds a Prometheus ServiceMonitor, whose CRD must be installed.
                    type: boolean
              set:
                description: set seals the output with a ConfigMap, so that precast-shim may prune.
                type: object
                properties:
                  name:
                    description: name defaults to the RenderConfig's own.
                    type: string
                  namespace:
                    description: namespace defaults to the RenderConfig's own, and then to "default".
                    type: string
              shard:
                description: "shard is I/N, counted from 0: render only that share of the clusters."
                type: string
              shim:
                description: shim holds settings for generated objects that run precast-shim.
                type: object
                properties:
                  image:
                    description: image is precast-shim's image. Left out, it is precast-shim:<version>, with a warning.
                    type: string
              strict:
                description: strict makes warnings fail the render.
                type: boolean
              sveltos:
                description: sveltos holds settings for the Sveltos agents.
                type: object
                properties:
                  agent:
                    description: agent holds settings for sveltos-agent.
                    type: object
                    properties:
                      image:
                        description: image replaces the built-in one. Without a tag or digest it keeps the release's digest.
                        type: string
                      nats:
                        description: nats must equal the classifier's --enable-nats-watcher.
                        type: boolean
                      patchConfigMap:
                        description: patchConfigMap names the ConfigMap of global patches, in the Sveltos namespace.
                        type: string
                  allowUntestedVersion:
                    description: allowUntestedVersion permits a version above v1.14 in Deployments mode without a SveltosRelease.
                    type: boolean
                  applier:
                    description: applier holds settings for sveltos-applier, which runs in pull-mode clusters.
                    type: object
                    properties:
                      image:
                        description: image replaces the built-in one. Without a tag or digest it keeps the release's digest.
                        type: string
                      patchConfigMap:
                        description: patchConfigMap names the ConfigMap of global patches, in the Sveltos namespace.
                        type: string
                  azureIdentity:
                    description: "azureIdentity gives the agents of Azure clusters a token: None (the default), WebhookLabel, or ProjectedToken, which needs no webhook."
                    type: string
                    enum:
                    - None
                    - WebhookLabel
                    - ProjectedToken
                  driftDetection:
                    description: driftDetection holds settings for drift-detection-manager.
                    type: object
                    properties:
                      clusterSelector:
                        description: clusterSelector is a label selector that limits which clusters get one.
                        type: string
                      enabled:
                        description: enabled gives clusters a drift-detection-manager.
                        type: boolean
                      fromProfiles:
                        description: fromProfiles also gives one to each cluster that a ClusterProfile or Profile among the inputs deploys to with syncMode ContinuousWithDriftDetection. Overrides mode always does so.
                        type: boolean
                      image:
                        description: image replaces the built-in one. Without a tag or digest it keeps the release's digest.
                        type: string
                      patchConfigMap:
                        description: patchConfigMap names the ConfigMap of global patches, in the Sveltos namespace.
                        type: string
                  mode:
                    description: mode is Deployments (the default), which emits the agents, or Overrides, which emits patch ConfigMaps for the agents that Sveltos builds.
                    type: string
                    enum:
                    - Deployments
                    - Overrides
                  namespace:
                    description: namespace is where Sveltos is installed. The default is projectsveltos.
                    type: string
                  newClusters:
                    description: newClusters lists KIND/NS/NAME patterns of clusters that may go unpinned once an Adoption has agents. A * matches within one part.
                    type: array
                    items:
                      type: string
                  overridePolicy:
                    description: overridePolicy is Replace (the default), where a cluster's own patches hide the global ones as in Sveltos, or Merge, where they follow them.
                    type: string
                    enum:
                    - Replace
                    - Merge
                  overridePrefix:
                    description: overridePrefix starts the names of the override ConfigMaps. The default is precast-override. Give each render that applies to one management cluster a prefix of its own.
                    type: string
                  placement:
                    description: placement is Management (the default), for agents in the management cluster, or Managed, for agents in their own clusters. Pull mode is always Managed.
                    type: string
                    enum:
                    - Management
                    - Managed
                  registry:
                    description: registry replaces docker.io in the built-in images. It may have a port and a path.
                    type: string
                  version:
                    description: version must equal the installed Sveltos release. The default, v1.14.0, never changes.
                    type: string
                  waves:
                    description: waves lists label selectors on clusters, first to last. A cluster is in the first wave that selects it, and the others form the last one. A change restarts the agents of a wave only once those of the waves before it are healthy.
                    type: array
                    items:
                      type: string
              target:
                description: "target is the cluster to render for: SveltosCluster/NS/NAME or Cluster/NS/NAME. Empty means the management cluster."
                type: string
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
