apiVersion: precast.dev/v1alpha1
kind: Patch
metadata: {name: prod-region}
spec:
  clusterSelector: env=prod
  target: {kind: Deployment, labelSelector: feature=sveltos-agent}
  patch: |
    - {op: add, path: /spec/template/metadata/labels/region, value: "{{ .Cluster.metadata.labels.region }}"}
