apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: fleet
spec:
  sveltos:
    mode: Overrides # Sveltos keeps building the agents, which suits a running fleet
    version: v1.12.0
    azureIdentity: WebhookLabel
    # If Sveltos has global patches, name their ConfigMap. An override replaces them.
    # agent: {patchConfigMap: sveltos-agent-config}
  rollouts:
    # Without this, whoever may create a RolloutManager can get a controller that reads every Secret.
    clusterScopedNamespaces: [argo-rollouts]
