# Without --enable-exec, kustomize skips precast and says nothing. This empty patch
# names the seal that precast always adds, so such a build fails.
# Keep it in a file: kustomize runs inline transformers before all others.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: precast-needs-enable-exec
  annotations:
    config.kubernetes.io/local-config: "true"
patch: |
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: precast-seal
    namespace: projectsveltos
