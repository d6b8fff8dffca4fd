apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
spec:
  sveltos:
    version: v1.18.0
    mode: Overrides
    azureIdentity: WebhookLabel
    overridePolicy: Merge
    agent: {patchConfigMap: patches}
    driftDetection: {enabled: true}
