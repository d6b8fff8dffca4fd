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
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: store-1
  namespace: edge
  annotations:
    sveltosapplier.projectsveltos.io/config-override-ref: projectsveltos/precast-override-27594a830bb88aba
    precast.dev/original: '[{"path":["metadata","annotations","sveltosapplier.projectsveltos.io/config-override-ref"],"wrote":"42f366d78947"},{"path":["metadata","annotations","sveltosagent.projectsveltos.io/config-override-ref"],"wrote":"9a19d0e0fdd4"},{"path":["metadata","annotations","driftdetection.projectsveltos.io/config-override-ref"],"wrote":"42f366d78947"}]'
    sveltosagent.projectsveltos.io/config-override-ref: projectsveltos/precast-override-c8d717456be45c6f
    driftdetection.projectsveltos.io/config-override-ref: projectsveltos/precast-override-27594a830bb88aba
spec:
  pullMode: true
  workloadIdentity:
    provider: AWS
    endpoint: https://store-1.example.com
    aws:
      clusterName: eks
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-1
  namespace: fleet
  annotations:
    sveltosagent.projectsveltos.io/config-override-ref: projectsveltos/precast-override-c2f63da4f6b883bb
    precast.dev/original: '[{"path":["metadata","annotations","sveltosagent.projectsveltos.io/config-override-ref"],"wrote":"c23c6ba49ddf"},{"path":["metadata","annotations","driftdetection.projectsveltos.io/config-override-ref"],"wrote":"9cc919e71bad"}]'
    driftdetection.projectsveltos.io/config-override-ref: projectsveltos/precast-override-0296c81a0531f100
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-1.example.com
    azure:
      tenantID: tenant
      clientID: client
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks-2
  namespace: fleet
  annotations:
    sveltosagent.projectsveltos.io/config-override-ref: projectsveltos/precast-override-c2f63da4f6b883bb
    precast.dev/original: '[{"path":["metadata","annotations","sveltosagent.projectsveltos.io/config-override-ref"],"wrote":"c23c6ba49ddf"},{"path":["metadata","annotations","driftdetection.projectsveltos.io/config-override-ref"],"wrote":"9cc919e71bad"}]'
    driftdetection.projectsveltos.io/config-override-ref: projectsveltos/precast-override-0296c81a0531f100
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks-2.example.com
    azure:
      tenantID: tenant
      clientID: client
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: big
  namespace: fleet
  annotations:
    sveltosagent.projectsveltos.io/config-override-ref: projectsveltos/precast-override-a8829e6c2ca81d34
    precast.dev/original: '[{"path":["metadata","annotations","sveltosagent.projectsveltos.io/config-override-ref"],"was":"big","wrote":"9b745edf2496"}]'
spec: {}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: plain
  namespace: fleet
spec: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precast-override-0296c81a0531f100
  namespace: projectsveltos
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  deployment: |
    patch: |
      - op: add
        path: /metadata/labels/workload-identity-provider
        value: azure
      - op: add
        path: /spec/template/metadata/labels/azure.workload.identity~1use
        value: "true"
    target:
      group: apps
      kind: Deployment
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precast-override-27594a830bb88aba
  namespace: projectsveltos
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  deployment: |
    patch: |
      - op: add
        path: /metadata/labels/workload-identity-provider
        value: aws
    target:
      group: apps
      kind: Deployment
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precast-override-a8829e6c2ca81d34
  namespace: projectsveltos
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  deployment: |
    patch: |
      - op: add
        path: /spec/template/spec/priorityClassName
        value: fleet-critical
      - op: replace
        path: /spec/template/spec/containers/0/resources/limits/memory
        value: 2048Mi
    target:
      group: apps
      kind: Deployment
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precast-override-c2f63da4f6b883bb
  namespace: projectsveltos
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  deployment: |
    patch: |
      - op: add
        path: /metadata/labels/workload-identity-provider
        value: azure
      - op: add
        path: /spec/template/metadata/labels/azure.workload.identity~1use
        value: "true"
      - op: add
        path: /spec/template/spec/priorityClassName
        value: fleet-critical
    target:
      group: apps
      kind: Deployment
  deployment-merge-1: |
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
      group: apps
      kind: Deployment
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: precast-override-c8d717456be45c6f
  namespace: projectsveltos
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  deployment: |
    patch: |
      - op: add
        path: /metadata/labels/workload-identity-provider
        value: aws
      - op: add
        path: /spec/template/spec/priorityClassName
        value: fleet-critical
    target:
      group: apps
      kind: Deployment
