# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionpolicies.precast.dev
spec:
  group: precast.dev
  names:
    plural: admissionpolicies
    singular: admissionpolicy
    kind: AdmissionPolicy
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: AdmissionPolicy is a chain of plugins that judge and edit objects, in a render and in a webhook.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec holds the chain. It is a superset of veradco's configuration file.
            type: object
            properties:
              activateCRD:
                description: activateCRD has the webhook add the plugins of the VeradcoPlugin objects in veradco-plugins.
                type: boolean
              activateDiscovery:
                description: activateDiscovery has the webhook add the gRPC plugins of the Services in veradco-plugins that have the label veradco.discover.
                type: boolean
              failOnPluginLoadingFails:
                description: FailOnPluginLoadingFails, when false, leaves out a plugin that cannot be loaded. The default is true.
                type: boolean
              failurePolicy:
                description: "failurePolicy says what a plugin's error or time-out does: Fail, the default, denies, and Ignore warns."
                type: string
              plugins:
                description: plugins run in order, each on the edits of those before it. The first denial ends the run.
                type: array
                items:
                  description: "AdmissionPlugin is one entry of the chain: one of builtin, cel, wasm and path, and filters that must all match. A filter is an unanchored Go regular expression, negated by the prefix (!~)."
                  type: object
                  properties:
                    annotations:
                      description: annotations must all be on the object, with matching values.
                      type: array
                      items:
                        description: MetadataFilter matches one label or annotation.
                        type: object
                        required:
                        - key
                        properties:
                          key:
                            description: key is literal, and must be present even when the value is negated.
                            type: string
                          value:
                            description: value is a pattern.
                            type: string
                    builtin:
                      description: builtin is add_sidecar, enforce_labels, forbid_tag, generic, registry_cache, registry_cache_warmer or rollouts_scope.
                      type: string
                    cel:
                      description: cel admits the requests for which an expression is true.
                      type: object
                      required:
                      - expression
                      properties:
                        expression:
                          description: expression may use object, oldObject, request, namespaceObject, params and variables, as in a ValidatingAdmissionPolicy.
                          type: string
                        message:
                          description: message is the reason for a denial. The default quotes the expression.
                          type: string
                        messageExpression:
                          description: messageExpression computes the reason. Message is used if it fails, or gives no text, several lines or over 5 KiB.
                          type: string
                        params:
                          description: params is any value, which the expressions read as params.
                          x-kubernetes-preserve-unknown-fields: true
                        variables:
                          description: variables are named expressions. Each may use those before it, and is evaluated only if it is read.
                          type: array
                          items:
                            description: CELVariable is an expression that others read as variables.NAME.
                            type: object
                            required:
                            - name
                            - expression
                            properties:
                              expression:
                                description: expression gives the value.
                                type: string
                              name:
                                description: name is a CEL identifier.
                                type: string
                    code:
                      description: code is one Go file in base64, for precast-shim plugin build or the webhook's builderImage.
                      type: string
                    configuration:
                      description: configuration is handed to the plugin.
                      type: string
                    dryRun:
                      description: dryRun turns the plugin's denials into warnings and drops its edits.
                      type: boolean
                    endpoints:
                      description: endpoints filters by the route's path, such as /validate/pods.
                      type: string
                    exemptGroups:
                      description: exemptGroups are exact group names whose members' requests the plugin does not see.
                      type: array
                      items:
                        type: string
                    exemptUsers:
                      description: exemptUsers are exact user names whose requests the plugin does not see, as in system:serviceaccount:ci:deployer.
                      type: array
                      items:
                        type: string
                    failurePolicy:
                      description: failurePolicy replaces the policy's for this plugin.
                      type: string
                    grpcAutoAccept:
                      description: grpcAutoAccept calls the plugin in the background and allows at once.
                      type: boolean
                    grpcClientCertFile:
                      description: grpcClientCertFile turns on mutual TLS, with grpcClientKeyFile.
                      type: string
                    grpcClientKeyFile:
                      description: grpcClientKeyFile is the key of grpcClientCertFile.
                      type: string
                    grpcServerCaCertFile:
                      description: grpcServerCaCertFile turns on TLS.
                      type: string
                    grpcUnallowOnFailure:
                      description: "grpcUnallowOnFailure is veradco's spelling of failurePolicy: true is Fail, and false is Ignore."
                      type: boolean
                    kinds:
                      description: kinds filters by kind, without group or version.
                      type: string
                    labels:
                      description: labels must all be on the object, with matching values.
                      type: array
                      items:
                        description: MetadataFilter matches one label or annotation.
                        type: object
                        required:
                        - key
                        properties:
                          key:
                            description: key is literal, and must be present even when the value is negated.
                            type: string
                          value:
                            description: value is a pattern.
                            type: string
                    name:
                      description: name appears in messages and metrics.
                      type: string
                    namespaces:
                      description: namespaces filters by namespace, which is empty for a cluster-scoped object.
                      type: string
                    operations:
                      description: operations filters by CREATE, UPDATE, DELETE or CONNECT.
                      type: string
                    path:
                      description: path is a gRPC plugin's HOST:PORT, or the .so path of one of veradco's built-ins.
                      type: string
                    scope:
                      description: scope filters by phase, Mutating or Validating.
                      type: string
                    timeout:
                      description: timeout limits one call, as in 500ms. The default is 2s, and 500ms for gRPC.
                      type: string
                    wasm:
                      description: wasm runs a Go plugin that was compiled to WebAssembly.
                      type: object
                      required:
                      - digest
                      properties:
                        configMap:
                          description: configMap holds the compressed module in its binaryData.
                          type: object
                          required:
                          - name
                          properties:
                            key:
                              description: key is in binaryData.
                              type: string
                            name:
                              description: name is the ConfigMap's.
                              type: string
                            namespace:
                              description: namespace is the ConfigMap's.
                              type: string
                        digest:
                          description: digest is sha256:HEX of the raw module.
                          type: string
                        file:
                          description: file holds the module, raw or compressed with gzip or zstd.
                          type: string
                        memory:
                          description: memory limits one instance, as in 64Mi.
                          type: string
                        parts:
                          description: "parts is the number of files or ConfigMaps that a large module is split over: NAME, NAME.part-2, and so on."
                          type: integer
              veradcoConfigMap:
                description: veradcoConfigMap names a veradco configuration among the inputs. Its plugins run after those listed here.
                type: object
                required:
                - name
                properties:
                  key:
                    description: key is in data. The default is veradco.yaml.
                    type: string
                  name:
                    description: name is the ConfigMap's.
                    type: string
                  namespace:
                    description: namespace may be left out if only one ConfigMap has the name.
                    type: string
              webhook:
                description: Webhook, when set, renders an install that enforces the policy in the cluster.
                type: object
                properties:
                  builderImage:
                    description: builderImage has go and precast-shim on its PATH. With it, the entries' code is built as each pod starts, and a render does not run them.
                    type: string
                  certManager:
                    description: certManager takes the certificate from cert-manager. By default the webhook makes and rotates its own.
                    type: object
                    properties:
                      issuerRef:
                        description: issuerRef names the issuer. Without it a self-signed one is rendered.
                        type: object
                        required:
                        - name
                        properties:
                          group:
                            description: group is that of an external issuer.
                            type: string
                          kind:
                            description: kind is Issuer, the default, or ClusterIssuer.
                            type: string
                          name:
                            description: name is the issuer's.
                            type: string
                  exemptNamespaces:
                    description: exemptNamespaces are never sent to the webhook.
                    type: array
                    items:
                      type: string
                  namespace:
                    description: namespace is where the webhook runs. It is exempt from the policy.
                    type: string
                  replicas:
                    description: replicas is the number of pods.
                    type: integer
                  resources:
                    description: "resources replaces the default, even when empty: requests of 50m CPU and 128Mi, and a limit of 1Gi."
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
                  secrets:
                    description: secrets are mounted as /etc/precast/secrets/NAME, for the plugins' certificates and keys.
                    type: array
                    items:
                      type: string
                  serviceMonitor:
                    description: serviceMonitor has Prometheus scrape the webhook.
                    type: boolean
                  timeoutSeconds:
                    description: timeoutSeconds is how long the API server waits, from 1 to 30.
                    type: integer
                  veradcoMetrics:
                    description: veradcoMetrics also serves veradco's two metrics, for dashboards that were made for it.
                    type: boolean
                  warmerSecret:
                    description: warmerSecret names the Secret whose keys username and password let registry_cache_warmer into the registry.
                    type: string
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
