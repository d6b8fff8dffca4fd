apiVersion: v1
kind: Namespace
metadata:
  name: precast-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: precast-shim
  namespace: precast-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: precast-shim
  namespace: precast-system
  labels:
    app.kubernetes.io/name: precast-shim
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: precast-shim
  template:
    metadata:
      labels:
        app.kubernetes.io/name: precast-shim
    spec:
      serviceAccountName: precast-shim
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: shim
        image: precast-shim
        args:
        - run
        - --config=/etc/precast/precast.yaml
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8080
        env:
        - {name: GOMEMLIMIT, value: 800MiB} # Keep it below the memory limit.
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: config, mountPath: /etc/precast, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: precast-config
