# One Application for each shard of a large fleet. To change the count, rewrite every element.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: fleet-shards
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - list:
      elements:
      - shard: 0/2
      - shard: 1/2
  syncPolicy:
    preserveResourcesOnDeletion: true # another shard takes over the objects of one that goes
  template:
    metadata:
      name: 'fleet-{{ splitList "/" .shard | first }}'
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/fleet.git
        targetRevision: main
        path: examples/argocd/app
        plugin:
          name: precast
          parameters:
          - name: strict
            string: "true"
          - name: shard
            string: "{{ .shard }}"
      destination:
        name: in-cluster
      syncPolicy:
        automated: {prune: true, selfHeal: true, allowEmpty: true} # a shard may lose its last cluster
        syncOptions:
        - ServerSideApply=true
