---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
rules:
- verbs:
  - get
  - list
  - watch
  - update
  - patch
  apiGroups:
  - argoproj.io
  resources:
  - rollouts
  - rollouts/status
  - rollouts/finalizers
- verbs:
  - create
  - get
  - list
  - watch
  - update
  - patch
  - delete
  apiGroups:
  - argoproj.io
  resources:
  - analysisruns
  - analysisruns/finalizers
  - experiments
  - experiments/finalizers
- verbs:
  - get
  - list
  - watch
  apiGroups:
  - argoproj.io
  resources:
  - analysistemplates
  - clusteranalysistemplates
- verbs:
  - create
  - get
  - list
  - watch
  - update
  - patch
  - delete
  apiGroups:
  - apps
  resources:
  - replicasets
- verbs:
  - get
  - list
  - watch
  - update
  - patch
  apiGroups:
  - ""
  - apps
  resources:
  - deployments
  - podtemplates
- verbs:
  - get
  - list
  - watch
  - patch
  - create
  - delete
  apiGroups:
  - ""
  resources:
  - services
- verbs:
  - create
  - get
  - update
  apiGroups:
  - coordination.k8s.io
  resources:
  - leases
- verbs:
  - get
  - list
  - watch
  apiGroups:
  - ""
  resources:
  - secrets
  - configmaps
- verbs:
  - list
  - update
  - watch
  apiGroups:
  - ""
  resources:
  - pods
- verbs:
  - create
  apiGroups:
  - ""
  resources:
  - pods/eviction
- verbs:
  - create
  - update
  - patch
  apiGroups:
  - ""
  resources:
  - events
- verbs:
  - create
  - get
  - list
  - watch
  - patch
  apiGroups:
  - networking.k8s.io
  - extensions
  resources:
  - ingresses
- verbs:
  - create
  - get
  - list
  - watch
  - update
  - patch
  - delete
  apiGroups:
  - batch
  resources:
  - jobs
- verbs:
  - watch
  - get
  - update
  - patch
  - list
  apiGroups:
  - networking.istio.io
  resources:
  - virtualservices
  - destinationrules
- verbs:
  - create
  - watch
  - get
  - update
  - patch
  apiGroups:
  - split.smi-spec.io
  resources:
  - trafficsplits
- verbs:
  - create
  - watch
  - get
  - update
  - list
  - delete
  apiGroups:
  - getambassador.io
  - x.getambassador.io
  resources:
  - mappings
  - ambassadormappings
- verbs:
  - get
  apiGroups:
  - ""
  resources:
  - endpoints
- verbs:
  - list
  - get
  apiGroups:
  - elbv2.k8s.aws
  - eks.amazonaws.com
  resources:
  - targetgroupbindings
- verbs:
  - watch
  - get
  - list
  apiGroups:
  - appmesh.k8s.aws
  resources:
  - virtualservices
- verbs:
  - watch
  - get
  - list
  - update
  - patch
  apiGroups:
  - appmesh.k8s.aws
  resources:
  - virtualnodes
  - virtualrouters
- verbs:
  - watch
  - get
  - update
  apiGroups:
  - traefik.containo.us
  - traefik.io
  resources:
  - traefikservices
- verbs:
  - watch
  - get
  - update
  apiGroups:
  - apisix.apache.org
  resources:
  - apisixroutes
- verbs:
  - create
  - watch
  - get
  - update
  - patch
  - list
  apiGroups:
  - route.openshift.io
  resources:
  - routes
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts-aggregate-to-admin
  labels:
    app.kubernetes.io/component: aggregate-cluster-role
    app.kubernetes.io/name: argo-rollouts-aggregate-to-admin
    app.kubernetes.io/part-of: argo-rollouts
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
rules:
- verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
  apiGroups:
  - argoproj.io
  resources:
  - rollouts
  - rollouts/scale
  - rollouts/status
  - experiments
  - analysistemplates
  - clusteranalysistemplates
  - analysisruns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts-aggregate-to-edit
  labels:
    app.kubernetes.io/component: aggregate-cluster-role
    app.kubernetes.io/name: argo-rollouts-aggregate-to-edit
    app.kubernetes.io/part-of: argo-rollouts
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
rules:
- verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
  - patch
  - update
  - watch
  apiGroups:
  - argoproj.io
  resources:
  - rollouts
  - rollouts/scale
  - rollouts/status
  - experiments
  - analysistemplates
  - clusteranalysistemplates
  - analysisruns
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts-aggregate-to-view
  labels:
    app.kubernetes.io/component: aggregate-cluster-role
    app.kubernetes.io/name: argo-rollouts-aggregate-to-view
    app.kubernetes.io/part-of: argo-rollouts
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
rules:
- verbs:
  - get
  - list
  - watch
  apiGroups:
  - argoproj.io
  resources:
  - rollouts
  - rollouts/scale
  - experiments
  - analysistemplates
  - clusteranalysistemplates
  - analysisruns
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argo-rollouts-config
  namespace: delivery
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
data:
  metricProviderPlugins: |
    []
  trafficRouterPlugins: |
    []
---
apiVersion: v1
kind: Secret
metadata:
  name: argo-rollouts-notification-secret
  namespace: delivery
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: RolloutManager/delivery/rollouts
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argo-rollouts
  namespace: delivery
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: argo-rollouts
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
subjects:
- kind: ServiceAccount
  name: argo-rollouts
  namespace: delivery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: argo-rollouts
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: argo-rollouts-network-policy
  namespace: delivery
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: argo-rollouts
  ingress:
  - ports:
    - protocol: TCP
      port: 8080
    - protocol: TCP
      port: 8090
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: Service
metadata:
  name: argo-rollouts-metrics
  namespace: delivery
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/name: argo-rollouts-metrics
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
spec:
  ports:
  - name: metrics
    protocol: TCP
    port: 8090
    targetPort: 8090
  selector:
    app.kubernetes.io/name: argo-rollouts
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argo-rollouts
  namespace: delivery
  labels:
    app.kubernetes.io/component: argo-rollouts
    app.kubernetes.io/name: argo-rollouts
    app.kubernetes.io/part-of: argo-rollouts
  annotations:
    precast.dev/source: RolloutManager/delivery/rollouts
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: argo-rollouts
  template:
    metadata:
      labels:
        app.kubernetes.io/name: argo-rollouts
    spec:
      volumes:
      - name: plugin-bin
        emptyDir: {}
      - name: tmp
        emptyDir: {}
      containers:
      - name: argo-rollouts
        image: quay.io/argoproj/argo-rollouts:v1.9.1
        ports:
        - name: healthz
          containerPort: 8080
          protocol: TCP
        - name: metrics
          containerPort: 8090
          protocol: TCP
        resources:
          limits:
            ephemeral-storage: 1Gi
        volumeMounts:
        - name: plugin-bin
          mountPath: /home/argo-rollouts/plugin-bin
        - name: tmp
          mountPath: /tmp
        livenessProbe:
          httpGet:
            path: /healthz
            port: healthz
          initialDelaySeconds: 30
          timeoutSeconds: 10
          periodSeconds: 20
          successThreshold: 1
          failureThreshold: 3
        imagePullPolicy: IfNotPresent
        securityContext:
          capabilities:
            drop:
            - ALL
          runAsNonRoot: true
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          seccompProfile:
            type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      serviceAccountName: argo-rollouts
      securityContext:
        runAsNonRoot: true
  strategy:
    type: RollingUpdate
