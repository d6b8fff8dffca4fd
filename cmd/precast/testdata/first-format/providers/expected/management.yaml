---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: aks
  namespace: fleet
spec:
  paused: false
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: aks
  namespace: fleet
spec:
  workloadIdentity:
    provider: Azure
    endpoint: https://aks.example.com
    azure:
      tenantID: tenant
      clientID: client
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: dex
  namespace: fleet
spec:
  workloadIdentity:
    provider: OIDC
    endpoint: https://dex.example.com
    oidc:
      tokenURL: https://login.example.com/token
      secretRef:
        name: oidc-client
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: eks
  namespace: fleet
spec:
  workloadIdentity:
    provider: AWS
    endpoint: https://eks.example.com
    aws:
      clusterName: eks
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: gke
  namespace: fleet
spec:
  workloadIdentity:
    provider: GCP
    endpoint: https://gke.example.com
    gcp:
      projectID: shop
      clusterName: gke
      location: europe-west1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-4434f1bb660588cbf951
  namespace: projectsveltos
  labels:
    cluster-name: eks
    cluster-namespace: fleet
    cluster-type: sveltos
    control-plane: sveltos-agent-4434f1bb660588cbf951
    feature: sveltos-agent
    workload-identity-provider: aws
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/eks
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-4434f1bb660588cbf951
  template:
    metadata:
      labels:
        cluster-name: eks
        cluster-namespace: fleet
        cluster-type: sveltos
        control-plane: sveltos-agent-4434f1bb660588cbf951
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
        - --cluster-name=eks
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-5d9d271e930dce82167f
  namespace: projectsveltos
  labels:
    cluster-name: aks
    cluster-namespace: fleet
    cluster-type: capi
    control-plane: sveltos-agent-5d9d271e930dce82167f
    feature: sveltos-agent
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: Cluster/fleet/aks
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-5d9d271e930dce82167f
  template:
    metadata:
      labels:
        cluster-name: aks
        cluster-namespace: fleet
        cluster-type: capi
        control-plane: sveltos-agent-5d9d271e930dce82167f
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
        - --cluster-name=aks
        - --cluster-type=Capi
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-9940724baf4fb79270f9
  namespace: projectsveltos
  labels:
    cluster-name: aks
    cluster-namespace: fleet
    cluster-type: sveltos
    control-plane: sveltos-agent-9940724baf4fb79270f9
    feature: sveltos-agent
    workload-identity-provider: azure
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/aks
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-9940724baf4fb79270f9
  template:
    metadata:
      labels:
        cluster-name: aks
        cluster-namespace: fleet
        cluster-type: sveltos
        control-plane: sveltos-agent-9940724baf4fb79270f9
        feature: sveltos-agent
        azure.workload.identity/use: "true"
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
        - --cluster-name=aks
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-bffab3bb27154e94224e
  namespace: projectsveltos
  labels:
    cluster-name: gke
    cluster-namespace: fleet
    cluster-type: sveltos
    control-plane: sveltos-agent-bffab3bb27154e94224e
    feature: sveltos-agent
    workload-identity-provider: gcp
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/gke
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-bffab3bb27154e94224e
  template:
    metadata:
      labels:
        cluster-name: gke
        cluster-namespace: fleet
        cluster-type: sveltos
        control-plane: sveltos-agent-bffab3bb27154e94224e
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
        - --cluster-name=gke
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sveltos-agent-cb102659e7e802775e88
  namespace: projectsveltos
  labels:
    cluster-name: dex
    cluster-namespace: fleet
    cluster-type: sveltos
    control-plane: sveltos-agent-cb102659e7e802775e88
    feature: sveltos-agent
    workload-identity-provider: oidc
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    client.lifecycle.config.k8s.io/deletion: detach
    kustomize.toolkit.fluxcd.io/prune: disabled
    precast.dev/source: SveltosCluster/fleet/dex
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: sveltos-agent-cb102659e7e802775e88
  template:
    metadata:
      labels:
        cluster-name: dex
        cluster-namespace: fleet
        cluster-type: sveltos
        control-plane: sveltos-agent-cb102659e7e802775e88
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
        - --cluster-name=dex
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
