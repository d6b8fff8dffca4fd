# A manager without a spec gives the default, cluster-wide install.
apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata:
  name: rollouts
  namespace: delivery
  annotations:
    config.kubernetes.io/local-config: "true"
