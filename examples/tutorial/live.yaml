# What the tutorial's kubectl command prints for a management cluster with Sveltos' Helm release, cut down to what precast reads.
# A real export also has the running agents, against which import checks its result.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: classifier-manager, namespace: projectsveltos, labels: {app.kubernetes.io/managed-by: Helm}}
  spec:
    selector: {matchLabels: {control-plane: classifier-manager}}
    template:
      metadata: {labels: {control-plane: classifier-manager}}
      spec:
        containers:
        - name: manager
          image: docker.io/projectsveltos/classifier:v1.12.0
          args: [--version=v1.12.0, --registry=docker.io, --agent-in-mgmt-cluster=true, --sveltos-agent-config=sveltos-agent-config]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: addon-controller, namespace: projectsveltos, labels: {app.kubernetes.io/managed-by: Helm}}
  spec:
    selector: {matchLabels: {control-plane: addon-controller}}
    template:
      metadata: {labels: {control-plane: addon-controller}}
      spec:
        containers:
        - name: manager
          image: docker.io/projectsveltos/addon-controller:v1.12.0
          args: [--version=v1.12.0, --registry=docker.io, --agent-in-mgmt-cluster=true, --shard-key=]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: sveltos-agent-config, namespace: projectsveltos, labels: {app.kubernetes.io/managed-by: Helm}}
  data:
    priority: |
      patch: |
        - {op: add, path: /spec/template/spec/priorityClassName, value: system-cluster-critical}
      target: {kind: Deployment}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-dev, namespace: azure, labels: {env: dev, region: europe}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-dev.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222201}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-staging, namespace: azure, labels: {env: staging, region: europe}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-staging.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222202}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-asia, namespace: azure, labels: {env: prod, region: asia}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-asia.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222203}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-australia, namespace: azure, labels: {env: prod, region: australia}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-australia.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222204}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-canada, namespace: azure, labels: {env: prod, region: canada}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-canada.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222205}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-europe, namespace: azure, labels: {env: prod, region: europe}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-europe.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222206}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-uk, namespace: azure, labels: {env: prod, region: uk}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-uk.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222207}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: aks-prod-us, namespace: azure, labels: {env: prod, region: us}}
  spec:
    workloadIdentity:
      provider: Azure
      endpoint: https://aks-prod-us.example.com:443
      azure: {tenantID: 11111111-1111-1111-1111-111111111111, clientID: 22222222-2222-2222-2222-222222222208}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: eks-prod, namespace: aws, labels: {env: prod, region: us}}
  spec:
    workloadIdentity:
      provider: AWS
      endpoint: https://eks-prod.example.com:443
      aws: {clusterName: eks-prod}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: gke-prod, namespace: gcp, labels: {env: prod, region: europe}}
  spec:
    workloadIdentity:
      provider: GCP
      endpoint: https://gke-prod.example.com:443
      gcp: {projectID: shop, clusterName: gke-prod, location: europe-west1}
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: lab, namespace: onprem, labels: {env: dev, region: europe}}
  spec:
    kubeconfigName: lab-kubeconfig
- apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: {name: datacenter, namespace: onprem, labels: {env: prod, region: europe}}
  spec:
    kubeconfigName: datacenter-kubeconfig
