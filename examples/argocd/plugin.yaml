apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: precast
spec:
  discover:
    find:
      command: [precast, argocd, discover]
  generate:
    command: [precast, argocd, generate]
  parameters:
    dynamic:
      command: [precast, argocd, parameters]
