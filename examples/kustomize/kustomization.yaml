# kustomize build --enable-alpha-plugins --enable-exec examples/kustomize
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- clusters.yaml
- rollouts.yaml
transformers:
- precast.yaml
# The guard. Without --enable-exec, kustomize skips precast and says nothing.
# This empty patch names the seal that precast always adds, so such a build fails.
- |
  apiVersion: builtin
  kind: PatchTransformer
  metadata:
    name: precast-needs-enable-exec
  patch: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: precast-seal
      namespace: projectsveltos
