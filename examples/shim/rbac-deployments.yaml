# For mode: Deployments.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precast-shim-deployments
  namespace: projectsveltos
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
# To say why an agent is not ready.
- {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precast-shim-deployments
  namespace: projectsveltos
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: precast-shim-deployments}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
---
# A drift agent is pruned only once its cluster's ResourceSummaries have no finalizers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precast-shim-deployments
rules:
- {apiGroups: [lib.projectsveltos.io], resources: [resourcesummaries], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: precast-shim-deployments
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: precast-shim-deployments}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
---
# Pruning also looks for members beside the set's record.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precast-shim-record-deployments
  namespace: precast-system
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precast-shim-record-deployments
  namespace: precast-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: precast-shim-record-deployments}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
