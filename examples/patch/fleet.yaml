apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: fleet}
spec:
  sveltos:
    version: v1.12.0
    mode: Overrides
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: east
  namespace: fleet
  labels: {env: prod, region: us}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: west
  namespace: fleet
  labels: {env: prod, region: eu}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: lab
  namespace: fleet
  labels: {env: dev}
