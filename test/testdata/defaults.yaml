apiVersion: v1
kind: Pod
metadata: {name: a, namespace: default}
spec:
  hostNetwork: true
  hostPID: false
  automountServiceAccountToken: false # This server runs no ServiceAccount admission.
  serviceAccountName: default
  initContainers: [{name: init, image: init}]
  containers:
  - name: web
    image: web:v1
    ports: [{containerPort: 80}]
    env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {memory: 1Mi}}
    readinessProbe: {httpGet: {port: 80}}
    lifecycle: {preStop: {httpGet: {port: 80}}}
  volumes:
  - {name: a, configMap: {name: a}}
  - {name: b, hostPath: {path: /b}}
  - {name: c, projected: {sources: [{serviceAccountToken: {path: c}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, namespace: default}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {serviceAccountName: a, containers: [{name: a, image: "a:latest", resources: {limits: {cpu: 1}}}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a, namespace: default}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a, namespace: default}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a, namespace: default}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a, namespace: default}
spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}
---
apiVersion: v1
kind: Service
metadata: {name: a, namespace: default}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: a, namespace: default}
stringData: {greeting: hello}
---
apiVersion: v1
kind: Namespace
metadata: {name: defaults}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a, namespace: default}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a, namespace: default}
spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a, namespace: default}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: Group, name: a}, {kind: ServiceAccount, name: a}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: a}
provisioner: example.com/a
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, namespace: default}
spec:
  completions: 2
  completionMode: Indexed
  backoffLimitPerIndex: 0
  podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [2]}}]}
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: a, image: "a:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
      - {name: b, image: "a@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
