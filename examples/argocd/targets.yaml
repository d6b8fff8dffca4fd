# One Application for each cluster that runs its agents itself. Keep the list current with:
#   precast targets examples/argocd/app --format json > examples/argocd/targets.json
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: fleet-targets
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - git:
      repoURL: https://git.example.com/platform/fleet.git
      revision: main
      files:
      - path: examples/argocd/targets.json
  syncPolicy:
    preserveResourcesOnDeletion: true # a cluster that leaves the list keeps its agents and their RBAC
  template:
    metadata:
      name: "fleet.{{ lower .kind }}.{{ .namespace }}.{{ .name }}"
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
          - name: target
            string: "{{ .target }}"
      destination:
        name: "{{ .name }}" # the name under which Argo CD knows the cluster
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions:
        - ServerSideApply=true
