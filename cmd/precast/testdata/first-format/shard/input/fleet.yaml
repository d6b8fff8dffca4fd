apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: a
  namespace: fleet
spec: {}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: b
  namespace: fleet
spec: {}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: c
  namespace: fleet
spec: {}
