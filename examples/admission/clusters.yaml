apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: prod, namespace: fleet}
