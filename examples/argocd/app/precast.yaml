apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  sveltos:
    mode: Deployments # for a new fleet; use Overrides on one that already runs
    version: v1.12.0
    azureIdentity: WebhookLabel
