apiVersion: v1
kind: ConfigMap
metadata:
  name: sveltos-agent-config
  namespace: projectsveltos
data:
  # The agents of Azure clusters crash without this pod label. The others must not get it.
  azure-identity: |
    target:
      kind: Deployment
      labelSelector: workload-identity-provider=azure
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        template:
          metadata:
            labels:
              azure.workload.identity/use: "true"
