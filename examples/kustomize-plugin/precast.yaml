# With no function annotation, kustomize looks for a plugin named after this kind.
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  sveltos:
    mode: Overrides # Sveltos keeps building the agents, which suits a running fleet
    version: v1.12.0
    azureIdentity: WebhookLabel
