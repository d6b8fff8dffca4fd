apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/prod-eu-0042
  labels:
    cluster-name: prod-eu-0042
    cluster-namespace: fleet
    cluster-type: sveltos
    feature: sveltos-agent
    workload-identity-provider: azure
  name: sveltos-agent-3f9c1e07b52a84d6c0e1
  namespace: projectsveltos
spec:
  replicas: 1
  selector:
    matchLabels:
      cluster-name: prod-eu-0042
      cluster-namespace: fleet
      cluster-type: sveltos
      feature: sveltos-agent
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: manager
      labels:
        azure.workload.identity/use: "true"
        cluster-name: prod-eu-0042
        cluster-namespace: fleet
        cluster-type: sveltos
        feature: sveltos-agent
    spec:
      containers:
      - args:
        - --diagnostics-address=:8443
        - --v=5
        - --cluster-namespace=fleet
        - --cluster-name=prod-eu-0042
        - --cluster-type=Sveltos
        - --version=v1.14.0
        - --current-cluster=management-cluster
        - --run-mode=do-not-send-reports
        command:
        - /manager
        env:
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              resource: limits.memory
        - name: GOMAXPROCS
          valueFrom:
            resourceFieldRef:
              resource: limits.cpu
        image: registry.example.com/sveltos-agent@sha256:5d41c0b7a9e2f3681b4d7c90ae35f2d8c6b1e4a7903f8d2c5b6e1a4f7c0d9e38
        livenessProbe:
          httpGet:
            path: /healthz
            port: healthz
            scheme: HTTP
          initialDelaySeconds: 15
          periodSeconds: 20
        name: manager
        ports:
        - containerPort: 8443
          name: metrics
          protocol: TCP
        - containerPort: 9440
          name: healthz
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: healthz
            scheme: HTTP
          initialDelaySeconds: 5
          periodSeconds: 10
        resources:
          limits:
            cpu: 500m
            memory: 512Mi
          requests:
            cpu: 10m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
      securityContext:
        runAsNonRoot: true
      serviceAccountName: sveltos-agent-manager
      terminationGracePeriodSeconds: 10
