# For mode: Overrides.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precast-shim-overrides
rules:
- {apiGroups: [lib.projectsveltos.io], resources: [sveltosclusters], verbs: [patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: precast-shim-overrides
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: precast-shim-overrides}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precast-shim-overrides
  namespace: projectsveltos
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create, patch, delete]}
# Sveltos' controllers, for their flags, and the agents that a batch waits for.
- {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
# With --restart-addon-controller. A sharded Sveltos has one such Deployment for each shard: name them all.
# - {apiGroups: [apps], resources: [deployments], resourceNames: [addon-controller], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precast-shim-overrides
  namespace: projectsveltos
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: precast-shim-overrides}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
