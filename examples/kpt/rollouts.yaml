apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata:
  name: rollouts
  namespace: argo-rollouts
  annotations:
    # precast builds the install, so no operator should see this object.
    config.kubernetes.io/local-config: "true"
spec: {}
