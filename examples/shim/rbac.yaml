# What every install needs: to read its inputs, and to keep its record and its Lease.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precast-shim
rules:
- {apiGroups: [lib.projectsveltos.io], resources: [sveltosclusters], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch]}
- {apiGroups: [argoproj.io], resources: [rolloutmanagers], verbs: [list, watch]}
# A cluster may name a patch ConfigMap in any namespace.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: precast-shim
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: precast-shim}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precast-shim
  namespace: precast-system
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [precast-shim], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precast-shim
  namespace: precast-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: precast-shim}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
---
# The set's record is precast-system/precast-shim, unless spec.set names another.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precast-shim-record
  namespace: precast-system
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create]} # A plain create cannot be limited to a name.
- {apiGroups: [""], resources: [configmaps], resourceNames: [precast-shim], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precast-shim-record
  namespace: precast-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: precast-shim-record}
subjects:
- {kind: ServiceAccount, name: precast-shim, namespace: precast-system}
