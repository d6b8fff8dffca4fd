apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks
  namespace: fleet
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks.example.com
    azure: {tenantID: tenant, clientID: client}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: eks
  namespace: fleet
spec:
  workloadIdentity:
    provider: AWS
    endpoint: https://eks.example.com
    aws: {clusterName: eks}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: gke
  namespace: fleet
spec:
  workloadIdentity:
    provider: GCP
    endpoint: https://gke.example.com
    gcp: {projectID: shop, clusterName: gke, location: europe-west1}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: dex
  namespace: fleet
spec:
  workloadIdentity:
    provider: OIDC
    endpoint: https://dex.example.com
    oidc: {tokenURL: "https://login.example.com/token", secretRef: {name: oidc-client}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: aks
  namespace: fleet
spec:
  paused: false
