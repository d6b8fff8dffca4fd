# The objects that TestMutations starts from. Each item sets some fields of the smallest valid object of its kind.
# "pod." stands for the pod spec, and "main." for its first container. Together the items must reach every field of the Go types.
# A value is mutated once for each place, so give a field another value to have it mutated again beside other siblings.
Deployment:
- {}
- {spec.strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}}, spec.progressDeadlineSeconds: 100, spec.minReadySeconds: 1}
- {spec.strategy: {type: Recreate}, spec.selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
- spec.template.metadata.ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: a}]
  spec.template.metadata.managedFields: [{manager: a}]
- spec.template.metadata.annotations:
    controller.kubernetes.io/pod-deletion-cost: "5"
    scheduler.alpha.kubernetes.io/tolerations: '[{"operator": "Exists"}]'
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
    container.seccomp.security.alpha.kubernetes.io/main: localhost/a
    container.apparmor.security.beta.kubernetes.io/main: runtime/default
- {spec.template.metadata.annotations: {kubernetes.io/config.mirror: a}, pod.nodeName: node}
- spec.template.metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined, container.apparmor.security.beta.kubernetes.io/main: unconfined}
  pod.securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}}
- spec.template.metadata.annotations: {container.seccomp.security.alpha.kubernetes.io/main: localhost/b, container.apparmor.security.beta.kubernetes.io/main: localhost/b}
  main.securityContext: {seccompProfile: {type: Localhost, localhostProfile: b}, appArmorProfile: {type: Localhost, localhostProfile: b}}

- pod.volumes: [{name: cache, hostPath: {path: /a, type: Directory}}, {name: b, emptyDir: {medium: Memory}}, {name: c, persistentVolumeClaim: {claimName: a}}]
- pod.volumes: [{name: cache, gcePersistentDisk: {pdName: a}}, {name: b, awsElasticBlockStore: {volumeID: a}}, {name: c, gitRepo: {repository: a}}]
- pod.volumes: [{name: cache, secret: {secretName: a, items: [{key: a, path: a}]}}, {name: b, configMap: {name: a, items: [{key: a, path: a}]}}]
- pod.volumes: [{name: cache, nfs: {server: a, path: /a}}, {name: b, glusterfs: {endpoints: a, path: a}}, {name: c, rbd: {monitors: [a], image: a, secretRef: {name: a}}}]
- pod.volumes: [{name: cache, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true, secretRef: {name: a}, initiatorName: "iqn.2001-04.com.example:b"}}]
- pod.volumes: [{name: cache, flexVolume: {driver: a, options: {a: b}}}, {name: b, cinder: {volumeID: a, secretRef: {name: a}}}, {name: c, cephfs: {monitors: [a]}}]
- pod.volumes: [{name: cache, flocker: {datasetName: a}}, {name: b, fc: {targetWWNs: [a], lun: 1}}, {name: c, fc: {wwids: [a]}}]
- pod.volumes: [{name: cache, azureFile: {secretName: a, shareName: a}}, {name: b, vsphereVolume: {volumePath: a}}, {name: c, quobyte: {registry: "a:1", volume: a}}]
- pod.volumes: [{name: cache, azureDisk: {diskName: a, diskURI: "https://a", cachingMode: None}}, {name: b, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed}}]
- pod.volumes: [{name: cache, photonPersistentDisk: {pdID: a}}, {name: b, portworxVolume: {volumeID: a}}, {name: c, scaleIO: {gateway: a, system: a, volumeName: a}}]
- pod.volumes: [{name: cache, storageos: {volumeName: a, secretRef: {name: a}}}, {name: b, csi: {driver: a.example.com, nodePublishSecretRef: {name: a}}}]
- pod.volumes: [{name: cache, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}, {path: b, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}]}}]
- pod.volumes:
  - name: cache
    projected:
      sources:
      - secret: {name: a, items: [{key: a, path: a}]}
      - configMap: {name: a, items: [{key: a, path: b}]}
      - downwardAPI: {items: [{path: c, fieldRef: {fieldPath: metadata.labels}}]}
      - serviceAccountToken: {path: d, expirationSeconds: 600}
- pod.volumes: [{name: cache, projected: {sources: [{clusterTrustBundle: {name: a, path: a}}, {podCertificate: {signerName: a/b, keyType: ED25519, keyPath: b}}]}}]
- pod.volumes: [{name: cache, ephemeral: {volumeClaimTemplate: {metadata: {labels: {a: b}}, spec: {accessModes: [ReadWriteOnce, ReadOnlyMany], resources: {requests: {storage: 1Gi}},
    selector: {matchLabels: {a: b}}, volumeMode: Block, dataSource: {kind: PersistentVolumeClaim, name: a}}}}}]
- pod.volumes: [{name: cache, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}},
    dataSource: {apiGroup: a.io, kind: B, name: b}, dataSourceRef: {apiGroup: a.io, kind: B, name: b}}}}}]
- pod.volumes: [{name: cache, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}, dataSourceRef: {kind: PersistentVolumeClaim, name: c}}}}}]
- pod.volumes: [{name: cache}, {name: image, image: {reference: a}}]
- main.volumeMounts: [{name: cache, mountPath: /a, subPath: a, mountPropagation: None, readOnly: true, recursiveReadOnly: Enabled}, {name: cache, mountPath: /b, subPathExpr: b}]
- {main.volumeMounts: [{name: cache, mountPath: /c, mountPropagation: Bidirectional}], main.securityContext: {privileged: true}}
- pod.volumes: [{name: cache}, {name: disk, persistentVolumeClaim: {claimName: a}}]
  main.volumeDevices: [{name: disk, devicePath: /dev/a}]
  main.volumeMounts: [{name: cache, mountPath: /a}]

- main.env:
  - {name: A, value: a}
  - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
  - {name: C, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
  - {name: D, valueFrom: {configMapKeyRef: {name: a, key: a}}}
  - {name: E, valueFrom: {secretKeyRef: {name: a, key: a}}}
- main.envFrom: [{prefix: A, configMapRef: {name: a}}, {secretRef: {name: a}}]
- main.ports: [{name: web, containerPort: 80, hostPort: 81, protocol: TCP}, {containerPort: 82, hostPort: 80}]
- {pod.hostNetwork: true, pod.containers: [{name: main, image: a, ports: [{containerPort: 80}]}, {name: b, image: a, ports: [{containerPort: 81, hostPort: 81}]}]}
- {main.ports: [{containerPort: 1, hostPort: 1}], pod.initContainers: [{name: b, image: a, ports: [{containerPort: 1, hostPort: 1}]}]}
- main.livenessProbe: {httpGet: {port: web, scheme: HTTP, httpHeaders: [{name: A, value: b}]}}
  main.readinessProbe: {tcpSocket: {port: 80}}
  main.startupProbe: {grpc: {port: 80}}
- main.lifecycle: {postStart: {exec: {command: [a]}}, preStop: {sleep: {seconds: 30}}}
- {main.lifecycle: {preStop: {sleep: {seconds: 5}}}, pod.terminationGracePeriodSeconds: 5}
- pod.initContainers: [{name: init, image: a}]
- pod.initContainers: [{name: side, image: a, restartPolicy: Always, readinessProbe: {exec: {command: [a]}}, lifecycle: {preStop: {httpGet: {port: 1}}}}]
- pod.initContainers: [{name: init, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]
- main.restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]
- main.resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
- main.resources: {requests: {cpu: 500m, example.com/gpu: 1}, limits: {cpu: 1, example.com/gpu: 1}}
- main.resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}
- pod.resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimTemplateName: a}]
  main.resources: {claims: [{name: a}, {name: b, request: a}, {name: b, request: b}]}
- {pod.resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}, main.resources: {requests: {cpu: 600m}, limits: {cpu: 2}}}
- {pod.resources: {limits: {memory: 2Gi, hugepages-2Mi: 4Mi}}, main.resources: {limits: {memory: 2Gi, hugepages-2Mi: 2Mi}}}
- pod.resources: {requests: {memory: 2Gi}}
  main.resources: {requests: {memory: 512Mi}}
  pod.initContainers: [{name: a, image: a, restartPolicy: Always, resources: {requests: {memory: 1Gi}}}, {name: b, image: a, resources: {requests: {memory: 1Gi}}}]
- pod.overhead: {cpu: 1}

- pod.securityContext: {runAsUser: 1, supplementalGroups: [1], sysctls: [{name: kernel.shm_rmid_forced, value: "1"}, {name: net.ipv4.ip_local_port_range, value: "1"}],
    supplementalGroupsPolicy: Merge, fsGroupChangePolicy: Always, seLinuxChangePolicy: Recursive, seLinuxOptions: {user: a}}
- pod.securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}, appArmorProfile: {type: RuntimeDefault}}
- {pod.hostIPC: true, pod.hostNetwork: true, pod.securityContext: {sysctls: [{name: vm.b, value: "1"}]}}
- main.securityContext: {capabilities: {add: [NET_ADMIN], drop: [ALL]}, allowPrivilegeEscalation: false, procMount: Default}
- {pod.hostUsers: false, main.securityContext: {procMount: Unmasked}}
- {pod.os: {name: windows}, pod.securityContext: {windowsOptions: {gmsaCredentialSpecName: a, gmsaCredentialSpec: a, runAsUserName: 'a\b'}}, main.securityContext: {runAsNonRoot: true}}
- {pod.hostNetwork: true, pod.securityContext: {windowsOptions: {hostProcess: true}}, main.securityContext: {windowsOptions: {hostProcess: true}}}
- {pod.os: {name: linux}, pod.shareProcessNamespace: true}

- pod.affinity.nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}, {key: a, operator: Gt, values: ["1"]}], matchFields: [{key: metadata.name, operator: In, values: [a]}]}]
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: NotIn, values: [a]}]}}]
- pod.affinity.podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {matchLabels: {a: b}}, namespaces: [a], matchLabelKeys: [b], mismatchLabelKeys: [c]}]
- pod.affinity.podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: a, matchLabelKeys: [b], labelSelector: {matchExpressions: [{key: a, operator: Exists}]}}}]
- pod.topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, minDomains: 1, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [b]}
  - {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}
- pod.tolerations: [{key: a, operator: Equal, value: "1", effect: NoExecute, tolerationSeconds: 1}, {operator: Exists}]
- {pod.dnsPolicy: None, pod.dnsConfig: {nameservers: [192.0.2.1, "2001:db8::1"], searches: [a.example.com], options: [{name: ndots, value: "1"}]}}
- pod.hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]
- {pod.schedulingGates: [{name: a}], pod.readinessGates: [{conditionType: a}], pod.imagePullSecrets: [{name: a}], pod.preemptionPolicy: Never, pod.nodeSelector: {a: b}}

# No Deployment with these is valid, so they only show that each of their fields is refused too.
Refused:
- main.env: [{name: A, valueFrom: {fileKeyRef: {volumeName: cache, path: a, key: A}}}]
- pod.ephemeralContainers: [{name: a, image: a}]
- {pod.schedulingGroup: {podGroupName: a}, pod.evictionResponders: [{name: a}]}

Service:
- spec.ports: [{name: a, port: 80, targetPort: web, protocol: TCP}, {name: b, port: 81}]
- spec: {type: ExternalName, externalName: a.example.com}
- spec: {clusterIP: None, clusterIPs: [None], selector: {a: b}, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}
- spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}], externalIPs: [192.0.2.1], sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 1}}}
- spec: {type: LoadBalancer, ports: [{port: 80}], externalTrafficPolicy: Local, loadBalancerSourceRanges: [192.0.2.0/24], loadBalancerClass: a, allocateLoadBalancerNodePorts: true}
NetworkPolicy:
- spec:
    podSelector: {matchLabels: {a: b}}
    policyTypes: [Ingress, Egress]
    ingress: [{ports: [{port: 80, endPort: 81, protocol: TCP}], from: [{podSelector: {}, namespaceSelector: {}}]}]
    egress: [{ports: [{port: web}], to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/25]}}]}]
ConfigMap:
- binaryData: {b: YQ==}
Role:
- rules: [{verbs: [get], apiGroups: [a], resources: [a]}]
ClusterRole:
- {rules: [{verbs: [get], nonResourceURLs: [/a]}], aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
RoleBinding:
- subjects: [{kind: ServiceAccount, name: a}, {kind: User, name: a}]
ClusterRoleBinding:
- subjects: [{kind: ServiceAccount, name: a, namespace: a}, {kind: Group, name: a}]
