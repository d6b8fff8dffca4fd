apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
spec:
  sveltos:
    version: v1.12.0
    azureIdentity: WebhookLabel
