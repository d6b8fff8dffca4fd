# For RolloutManagers. Server-side apply names the object that it creates, so every write is limited to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precast-shim-rollouts
rules:
- {apiGroups: [argoproj.io], resources: [rolloutmanagers/status], verbs: [patch]}

- {apiGroups: [""], resources: [serviceaccounts, secrets, services], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [list, watch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list, watch]}

- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [argo-rollouts]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [argo-rollouts-notification-secret]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [argo-rollouts-config]
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [services]
  resourceNames: [argo-rollouts-metrics]
  verbs: [get, create, patch, delete]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [argo-rollouts]
  verbs: [get, create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  resourceNames: [argo-rollouts-network-policy]
  verbs: [get, create, patch, delete]
- apiGroups: [monitoring.coreos.com]
  resources: [servicemonitors]
  resourceNames: [argo-rollouts]
  verbs: [get, create, patch, delete]

# escalate and bind spare it the rights that these roles grant.
# A confined manager in the namespace NS also has argo-rollouts-NS and precast:NS:argo-rollouts.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  resourceNames: [argo-rollouts] # and a confined manager's
  verbs: [get, create, patch, delete, escalate, bind]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings, clusterrolebindings]
  resourceNames: [argo-rollouts] # and a confined manager's
  verbs: [get, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [argo-rollouts-aggregate-to-admin, argo-rollouts-aggregate-to-edit, argo-rollouts-aggregate-to-view]
  verbs: [get, create, patch, delete, escalate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: precast-shim-rollouts
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: precast-shim-rollouts}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
