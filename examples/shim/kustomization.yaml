# Set the image below and the Sveltos version in precast.yaml, then: kubectl apply -k examples/shim
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- shim.yaml
- rbac.yaml
- rbac-overrides.yaml # or rbac-deployments.yaml, as the mode in precast.yaml says; neither without Sveltos
- rbac-rollouts.yaml # only if there are RolloutManagers
images:
- name: precast-shim
  newName: registry.example.com/precast-shim
  newTag: v1.0.0
configMapGenerator:
- name: precast-config
  namespace: precast-system
  files:
  - precast.yaml
  options:
    disableNameSuffixHash: true # the shim reloads the file, and keeps the last good one
