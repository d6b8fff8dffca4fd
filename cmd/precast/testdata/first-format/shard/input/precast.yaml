apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
spec:
  shard: 1/2
  set: {}
  sveltos:
    version: v1.12.0
