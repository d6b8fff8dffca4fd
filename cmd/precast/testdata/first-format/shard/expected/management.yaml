---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: b
  namespace: fleet
spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-97c7fe320f7c2c7b9999
  namespace: projectsveltos
  labels:
    cluster-name: b
    cluster-namespace: fleet
    cluster-type: sveltos
    control-plane: sveltos-agent-97c7fe320f7c2c7b9999
    feature: sveltos-agent
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/b
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-97c7fe320f7c2c7b9999
  template:
    metadata:
      labels:
        cluster-name: b
        cluster-namespace: fleet
        cluster-type: sveltos
        control-plane: sveltos-agent-97c7fe320f7c2c7b9999
        feature: sveltos-agent
      annotations:
        kubectl.kubernetes.io/default-container: manager
    spec:
      containers:
      - name: manager
        image: docker.io/projectsveltos/sveltos-agent@sha256:b18a2406827cf94d23720ffb1f445bfb2a9b2e0ac920759be49926f71d10c18d
        command:
        - /manager
        args:
        - --diagnostics-address=:8443
        - --v=0
        - --cluster-namespace=fleet
        - --cluster-name=b
        - --cluster-type=Sveltos
        - --version=v1.12.0
        - --current-cluster=management-cluster
        - --run-mode=do-not-send-reports
        - --discard-managed-fields=true
        - --enable-nats-watcher=false
        ports:
        - name: metrics
          containerPort: 8443
          protocol: TCP
        - name: healthz
          containerPort: 9440
          protocol: TCP
        env:
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              resource: limits.memory
              divisor: "0"
        - name: GOMAXPROCS
          valueFrom:
            resourceFieldRef:
              resource: limits.cpu
              divisor: "0"
        - name: NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
              apiVersion: v1
        resources:
          limits:
            cpu: 500m
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        livenessProbe:
          httpGet:
            path: /healthz
            port: healthz
            scheme: HTTP
          initialDelaySeconds: 15
          periodSeconds: 20
          failureThreshold: 3
        readinessProbe:
          httpGet:
            path: /readyz
            port: healthz
            scheme: HTTP
          initialDelaySeconds: 5
          periodSeconds: 10
          failureThreshold: 3
        securityContext:
          capabilities:
            drop:
            - ALL
          allowPrivilegeEscalation: false
      terminationGracePeriodSeconds: 10
      serviceAccountName: sveltos-agent-manager
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-1
  namespace: default
  labels:
    precast.dev/seal: v1
  annotations:
    precast.dev/source: RenderConfig/fleet
data:
  count: "1"
  digest: sha256:4bba30ccca4ca413ab58e6aae204dd705f644c3d639f0657e8773a37c9ac9dbd
  set: fleet
  shard: 1/2
