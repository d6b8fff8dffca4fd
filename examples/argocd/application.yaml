apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: fleet
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/fleet.git
    targetRevision: main
    path: examples/argocd/app
    plugin:
      name: precast
      parameters:
      - name: strict # Argo CD hides warnings, so make them fail
        string: "true"
  destination:
    name: in-cluster
  syncPolicy:
    syncOptions:
    - ServerSideApply=true
