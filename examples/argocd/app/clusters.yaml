# Its agent needs an Azure token.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-prod
  namespace: azure
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-prod.example.com:443
    azure:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222201
---
# Its agent needs nothing special.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: lab
  namespace: onprem
spec:
  kubeconfigName: lab-kubeconfig
---
# Its agents run in the cluster itself, so they appear only under the target SveltosCluster/edge/store.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: store
  namespace: edge
spec:
  pullMode: true
