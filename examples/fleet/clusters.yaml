# Eight clusters that Sveltos reaches with Azure workload identity.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-dev
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-dev.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222201
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-staging
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-staging.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222202
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-asia
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-asia.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222203
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-australia
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-australia.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222204
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-canada
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-canada.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222205
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-europe
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-europe.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222206
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-uk
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-uk.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222207
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod-us
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod-us.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222208
---
# Three Cluster API clusters.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: datacenter-1
  namespace: capi
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: datacenter-1
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: datacenter-2
  namespace: capi
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: datacenter-2
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: datacenter-3
  namespace: capi
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: datacenter-3
---
# One cluster that Sveltos reaches with a kubeconfig.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: lab
  namespace: onprem
spec:
  kubeconfigName: lab-kubeconfig
