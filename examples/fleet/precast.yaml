apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  sveltos:
    version: v1.12.0 # must equal the installed Sveltos
    agent:
      patchConfigMap: sveltos-agent-config
