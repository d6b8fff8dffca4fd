apiVersion: argoproj.io/v1alpha1
kind: RolloutManager
metadata: {name: main, namespace: rollouts}
spec: {}
---
apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: rollouts-pods}
spec:
  target: {kind: Deployment, name: argo-rollouts}
  patch: |
    kind: Deployment
    metadata: {name: any}
    spec:
      template:
        spec:
          priorityClassName: platform
          imagePullSecrets: [{name: mirror}]
---
apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: step-plugins}
spec:
  target: {kind: ConfigMap, name: argo-rollouts-config}
  patch: |
    - op: add
      path: /data/stepPlugins
      value: |
        - {name: example/step, location: file:///plugins/step}
