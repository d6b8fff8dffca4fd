apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-1
  namespace: fleet
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-1.example.com
    azure: {tenantID: tenant, clientID: client}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-2
  namespace: fleet
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-2.example.com
    azure: {tenantID: tenant, clientID: client}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: plain
  namespace: fleet
spec: {}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: store-1
  namespace: edge
spec:
  pullMode: true
  workloadIdentity:
    provider: AWS
    endpoint: https://store-1.example.com
    aws: {clusterName: eks}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: big
  namespace: fleet
  annotations:
    sveltosagent.projectsveltos.io/config-override-ref: big
spec: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: big
  namespace: fleet
data:
  memory: |
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/limits/memory
        value: 2048Mi
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: patches
  namespace: projectsveltos
data:
  priority: |
    patch: |
      - op: add
        path: /spec/template/spec/priorityClassName
        value: fleet-critical
  proxy: |
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
            - name: manager
              env:
              - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
    target:
      labelSelector: workload-identity-provider=azure
