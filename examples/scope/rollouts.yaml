# One Argo Rollouts controller for two teams, with no right to a Secret anywhere else.
apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata:
  name: rollouts
  namespace: argo-rollouts
  annotations:
    config.kubernetes.io/local-config: "true"
---
apiVersion: precast.dev/v1alpha1
kind: ControllerScope
metadata:
  name: rollouts
  namespace: argo-rollouts
spec:
  deployment: argo-rollouts
  namespaces: [team-a, team-b]
