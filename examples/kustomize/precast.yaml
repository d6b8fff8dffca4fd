apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/function: |
      exec:
        path: precast
spec:
  set: # guard.yaml names this ConfigMap
    name: precast-seal
    namespace: projectsveltos
  sveltos:
    mode: Overrides # Sveltos keeps building the agents, which suits a running fleet
    version: v1.12.0
    azureIdentity: WebhookLabel
