# Values for Argo CD's Helm chart. Helm replaces lists, so merge these with any sidecars and volumes that you have.
configs:
  cmp:
    create: true
    plugins:
      precast:
        discover:
          find:
            command: [precast, argocd, discover]
        generate:
          command: [precast, argocd, generate]
        parameters:
          dynamic:
            command: [precast, argocd, parameters]
repoServer:
  extraContainers:
  - name: precast
    image: your-precast-image # your copy of precast's image
    command: [/var/run/argocd/argocd-cmp-server]
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - name: var-files
      mountPath: /var/run/argocd
    - name: plugins
      mountPath: /home/argocd/cmp-server/plugins
    - name: precast-plugin
      mountPath: /home/argocd/cmp-server/config/plugin.yaml
      subPath: precast.yaml
    - name: precast-tmp
      mountPath: /tmp
  volumes:
  - name: precast-plugin
    configMap:
      name: argocd-cmp-cm
  - name: precast-tmp
    emptyDir: {}
