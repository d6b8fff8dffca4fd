apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-1a2b
  namespace: projectsveltos
  labels: {cluster-name: prod, feature: sveltos-agent, tier: "1"}
spec:
  replicas: 1
  selector:
    matchLabels: {control-plane: sveltos-agent-1a2b}
  strategy: {}
  template:
    metadata:
      annotations: {kubectl.kubernetes.io/default-container: manager}
      labels: {control-plane: sveltos-agent-1a2b, pod-only: "true"}
    spec:
      containers:
      - name: manager
        image: docker.io/projectsveltos/sveltos-agent:v1.12.0
        command: [/manager]
        args: [--v=0, --cluster-name=prod, --version=v1.12.0]
        env:
        - name: GOMAXPROCS
          valueFrom:
            resourceFieldRef: {divisor: "0", resource: limits.cpu}
        - name: NAMESPACE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
        ports:
        - {containerPort: 8443, name: metrics, protocol: TCP}
        - {containerPort: 9440, name: healthz, protocol: TCP}
        livenessProbe:
          httpGet: {path: /healthz, port: healthz, scheme: HTTP}
          periodSeconds: 20
        readinessProbe:
          httpGet: {path: /readyz, port: healthz, scheme: HTTP}
          periodSeconds: 10
        resources:
          limits: {cpu: 500m, memory: 512Mi}
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      securityContext: {runAsNonRoot: true}
      serviceAccountName: sveltos-agent-manager
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drift-detection-3c4d
  namespace: projectsveltos
  annotations: {owner: platform, tier: "2"}
  finalizers: [a, b]
spec:
  replicas: 1
  paused: null
  template:
    spec:
      imagePullSecrets: [{name: a}, {name: b}]
      tolerations: [{key: a, operator: Exists}]
      resourceClaims: [{name: a}]
      topologySpreadConstraints:
      - {topologyKey: a, whenUnsatisfiable: DoNotSchedule, maxSkew: 1}
      - {topologyKey: a, whenUnsatisfiable: ScheduleAnyway, maxSkew: 2}
      volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: b}}]
      containers:
      - name: proxy
        ports: [{containerPort: 8443}, {containerPort: 53}]
      - name: manager
        env: [{name: a, value: "true"}, {name: b, value: plain}, {name: c, value: "two\nlines"}, {name: d, value: "*"}]
        ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}, {containerPort: 9440}]
        resources:
          limits: {cpu: "1"}
        volumeMounts: [{name: a, mountPath: a}, {name: b, mountPath: b}]
---
apiVersion: v1
kind: Service
metadata: {name: metrics, namespace: projectsveltos}
spec:
  ports: [{port: 8443, protocol: TCP, name: https}, {port: 53, protocol: UDP, name: dns}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sveltos-agent-manager, namespace: projectsveltos}
secrets: [{name: a}]
imagePullSecrets: [{name: a}]
---
apiVersion: v1
kind: Namespace
metadata: {name: projectsveltos}
spec: {finalizers: [a]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sveltos-agent-manager-role}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sveltos-agent-manager-rolebinding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sveltos-agent-manager-role}
subjects: [{kind: ServiceAccount, name: sveltos-agent-manager, namespace: projectsveltos}]
