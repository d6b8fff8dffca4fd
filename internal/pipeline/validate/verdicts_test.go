package validate

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {
		selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {volumes: [{name: cache}], containers: [{name: main, image: web}]}}}}`
	service   = `{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}`
	configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: default}, data: {a: b}}`
	secret    = `{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: default}}`
	account   = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: default}}`
	namespace = `{apiVersion: v1, kind: Namespace, metadata: {name: web}}`
	policy    = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, namespace: default}}`
	monitor   = `{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: web, namespace: default}}`

	rbac           = `{apiVersion: rbac.authorization.k8s.io/v1, `
	role           = rbac + `kind: Role, metadata: {name: web, namespace: default}}`
	clusterRole    = rbac + `kind: ClusterRole, metadata: {name: web}}`
	binding        = rbac + `kind: RoleBinding, metadata: {name: web, namespace: default}, roleRef: {kind: Role, name: web}}`
	clusterBinding = rbac + `kind: ClusterRoleBinding, metadata: {name: web}, roleRef: {kind: ClusterRole, name: web}}`

	pod       = "spec.template.spec."
	container = pod + "containers.0."
	accepted  = ""
)

// verdict is a valid object with one field set, and part of the one problem that it then has.
type verdict struct{ name, base, field, value, want string }

var verdicts = []verdict{
	{"name with a capital", deployment, "metadata.name", `Web`, `metadata.name: "Web" is not a valid name`},
	{"name with a dot", deployment, "metadata.name", `a.b`, accepted},
	{"no name", deployment, "metadata.name", `""`, `metadata.name: is required`},
	{"Namespace with a dot", namespace, "metadata.name", `a.b`, `"a.b" is not a valid name`},
	{"Service with a dot", service, "metadata.name", `a.b`, `"a.b" is not a valid name`},
	{"role with colons", clusterRole, "metadata.name", `"d8:A"`, accepted},
	{"role with a slash", clusterRole, "metadata.name", `a/b`, `"a/b" is not a valid name`},
	{"account with a colon", account, "metadata.name", `"a:b"`, `"a:b" is not a valid name`},
	{"namespace of a cluster-wide object", clusterRole, "metadata.namespace", `default`, accepted},
	{"long label", deployment, "metadata.labels", `{a: ` + strings.Repeat("x", 64) + `}`, `is not a valid label value`},
	{"longest label", deployment, "metadata.labels", `{a: ` + strings.Repeat("x", 63) + `}`, accepted},
	{"label key", deployment, "metadata.labels", `{a/b/c: d}`, `"a/b/c" is not a valid key`},
	{"empty label key", deployment, "metadata.labels", `{"": d}`, `the key is empty`},
	{"boolean label", deployment, "spec.template.metadata.labels.use", `true`, `use: must be text, but is the boolean true`},
	{"null label", deployment, "metadata.labels", `{a: null}`, accepted},
	{"annotation domain with capitals", deployment, "metadata.annotations", `{Example.com/a: b}`, accepted},
	{"largest annotations", account, "metadata.annotations.a", strings.Repeat("x", 256<<10-1), accepted},
	{"large annotations", account, "metadata.annotations.a", strings.Repeat("x", 256<<10), `is larger than 256 KiB`},
	{"owner without uid", account, "metadata.ownerReferences", `[{apiVersion: v1, kind: Pod, name: a}]`, `uid: Required value`},
	{"custom kind with any spec", monitor, "spec", `{anything: 1}`, accepted},
	{"custom kind's name", monitor, "metadata.name", `A`, `"A" is not a valid name`},
	{"custom kind's metadata", monitor, "metadata.lables", `{a: b}`, `metadata.lables: unknown field`},
	{"unknown policy field", policy, "spec.ingres", `[]`, `spec.ingres: unknown field`},
	{"retired version", deployment, "apiVersion", `apps/v1beta1`, `must be apps/v1, but is "apps/v1beta1"`},

	{"unknown field", deployment, "spec.replica", `1`, `spec.replica: unknown field`},
	{"field in the wrong case", deployment, "spec.Replicas", `1`, `spec.Replicas: unknown field`},
	{"quoted replicas", deployment, "spec.replicas", `"1"`, `must be a whole number, but is the text "1"`},
	{"negative replicas", deployment, "spec.replicas", `-1`, `spec.replicas: -1 is negative`},
	{"no replicas", deployment, "spec.replicas", `0`, accepted},
	{"empty selector", deployment, "spec.selector", `{}`, `spec.selector: is required`},
	{"selector misses the pod", deployment, "spec.template.metadata.labels.app", `db`, `labels.app: does not match spec.selector`},
	{"selector expression", deployment, "spec.selector", `{matchExpressions: [{key: app, operator: In}]}`, `values: Required value`},
	{"default deadline", deployment, "spec.minReadySeconds", `600`, `600 is not greater than minReadySeconds`},
	{"strategy type", deployment, "spec.strategy.type", `Rolling`, `"Rolling" is not supported`},
	{"Recreate with rollingUpdate", deployment, "spec.strategy", `{type: Recreate, rollingUpdate: {}}`, `when the type is Recreate`},
	{"stalled rollout", deployment, "spec.strategy.rollingUpdate", `{maxSurge: 0%, maxUnavailable: 0}`, `may not be 0 when maxSurge is 0`},
	{"no surge alone", deployment, "spec.strategy.rollingUpdate", `{maxSurge: 0}`, accepted},
	{"quoted surge", deployment, "spec.strategy.rollingUpdate", `{maxSurge: "1"}`, `"1" is not a percentage`},
	{"more than all unavailable", deployment, "spec.strategy.rollingUpdate", `{maxUnavailable: 101%}`, `is more than 100%`},

	{"no containers", deployment, pod + "containers", `[]`, `containers: is required`},
	{"container name", deployment, container + "name", `a_b`, `"a_b" is not a valid name`},
	{"init container's name taken", deployment, pod + "initContainers", `[{name: main, image: a}]`, `"main" is a duplicate`},
	{"init container with a probe", deployment, pod + "initContainers", `[{name: a, image: a, startupProbe: {grpc: {port: 1}}}]`, `without restartPolicy: Always`},
	{"sidecar with a probe", deployment, pod + "initContainers", `[{name: a, image: a, restartPolicy: Always, startupProbe: {grpc: {port: 1}}}]`, accepted},
	{"no image", deployment, container + "image", `null`, `image: is required, and container "main" has none`},
	{"number for an image", deployment, container + "image", `5`, `must be text, but is the number 5`},
	{"odd image", deployment, container + "image", `"NOT an image"`, accepted},
	{"pull policy", deployment, container + "imagePullPolicy", `always`, `"always" is not supported`},
	{"port out of range", deployment, container + "ports", `[{containerPort: 65536}]`, `65536 is out of range`},
	{"long port name", deployment, container + "ports", `[{containerPort: 1, name: metrics-endpoint}]`, `is not a valid port name`},
	{"port name twice", deployment, container + "ports", `[{containerPort: 1, name: a}, {containerPort: 2, name: a}]`, `"a" is a duplicate`},
	{"unnamed ports", deployment, container + "ports", `[{containerPort: 1}, {containerPort: 65535}]`, accepted},
	{
		"port name in two containers", deployment, pod + "containers",
		`[{name: a, image: a, ports: [{containerPort: 1, name: p}]}, {name: b, image: a, ports: [{containerPort: 2, name: p}]}]`, accepted,
	},
	{"protocol", deployment, container + "ports", `[{containerPort: 1, protocol: tcp}]`, `"tcp" is not supported`},

	{envTwice, deployment, container + "env", `[{name: A}, {name: A}]`, `env[1].name: "A" is a duplicate`},
	{"env name with =", deployment, container + "env", `[{name: A=B}]`, `is not a valid variable name`},
	{"relaxed env name", deployment, container + "env", `[{name: "1 a:b"}]`, accepted},
	{"value and valueFrom", deployment, container + "env", `[{name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]`, `only one of value`},
	{"empty value and valueFrom", deployment, container + "env", `[{name: A, value: "", valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]`, accepted},
	{"old field path", deployment, container + "env", `[{name: A, valueFrom: {fieldRef: {fieldPath: spec.host}}}]`, accepted},
	{"field path", deployment, container + "env", `[{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodename}}}]`, `is not supported`},
	{"field version", deployment, container + "env", `[{name: A, valueFrom: {fieldRef: {apiVersion: v2, fieldPath: metadata.name}}}]`, `is not supported`},
	{"resource field", deployment, container + "env", `[{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}]`, `is not supported`},
	{"huge pages field", deployment, container + "env", `[{name: A, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi}}}]`, accepted},
	{"empty valueFrom", deployment, container + "env", `[{name: A, valueFrom: {}}]`, `valueFrom: needs one of fieldRef`},
	{"secret without key", deployment, container + "env", `[{name: A, valueFrom: {secretKeyRef: {name: a}}}]`, `key: is required`},
	{"envFrom without source", deployment, container + "envFrom", `[{prefix: A}]`, `needs one of configMapRef, secretRef`},

	{"quantity", deployment, container + "resources", `{limits: {memory: 1GB}, requests: {memory: 1Mi}}`, `must be a quantity`},
	{"negative quantity", deployment, container + "resources", `{requests: {cpu: -1}}`, `cpu: -1 is negative`},
	{"request over limit", deployment, container + "resources", `{limits: {cpu: 500m}, requests: {cpu: 0.6}}`, `is above its limit`},
	{"request rounds to limit", deployment, container + "resources", `{limits: {cpu: 100u}, requests: {cpu: 200u}}`, accepted},
	{"resource name", deployment, container + "resources", `{limits: {mem: 1}}`, `"mem" is not supported`},
	{"device without limit", deployment, container + "resources", `{requests: {example.com/gpu: 1}}`, `must equal its limit`},
	{"device with limit", deployment, container + "resources", `{limits: {example.com/gpu: 1}}`, accepted},

	{"probe without handler", deployment, container + "livenessProbe", `{periodSeconds: 1}`, `needs one of exec, httpGet, tcpSocket, grpc`},
	{"probe with two handlers", deployment, container + "livenessProbe", `{httpGet: {port: 1}, tcpSocket: {port: 1}}`, `has httpGet and tcpSocket`},
	{"quoted probe port", deployment, container + "livenessProbe", `{httpGet: {port: "80"}}`, `"80" is not a valid port name`},
	{"probe of an unlisted port", deployment, container + "readinessProbe", `{httpGet: {port: web}, successThreshold: 2}`, accepted},
	{"liveness threshold", deployment, container + "livenessProbe", `{grpc: {port: 1}, successThreshold: 2}`, `must be 1`},
	{"hook without command", deployment, container + "lifecycle", `{preStop: {exec: {}}}`, `exec.command: is required`},

	{"mount", deployment, container + "volumeMounts", `[{name: cache, mountPath: /a}, {name: cache, mountPath: /b}]`, accepted},
	{"mount without volume", deployment, container + "volumeMounts", `[{name: cahce, mountPath: /a}]`, `there is no volume "cahce"`},
	{"mount path twice", deployment, container + "volumeMounts", `[{name: cache, mountPath: /a}, {name: cache, mountPath: /a}]`, `"/a" is a duplicate`},
	{"absolute subPath", deployment, container + "volumeMounts", `[{name: cache, mountPath: /a, subPath: /b}]`, `is not a valid path within a volume`},
	{"volume twice", deployment, pod + "volumes", `[{name: a}, {name: a}]`, `"a" is a duplicate`},
	{"volume with two sources", deployment, pod + "volumes", `[{name: a, emptyDir: {}, secret: {secretName: a}}]`, `has emptyDir and secret`},
	{"decimal file mode", deployment, pod + "volumes", `[{name: a, configMap: {name: a, defaultMode: 644}}]`, `644 is not a file mode`},
	{
		"short-lived token", deployment, pod + "volumes", `[{name: a, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 599}}]}}]`,
		`599 is out of range`,
	},

	{"restart policy", deployment, pod + "restartPolicy", `Never`, `"Never" is not supported`},
	{"active deadline", deployment, pod + "activeDeadlineSeconds", `5`, `may not be set in a Deployment`},
	{"DNS policy", deployment, pod + "dnsPolicy", `Cluster`, `"Cluster" is not supported`},
	{"no name server", deployment, pod + "dnsPolicy", `None`, `is required when dnsPolicy is None`},
	{"service account", deployment, pod + "serviceAccountName", `A`, `serviceAccountName: "A" is not a valid name`},
	{"negative user", deployment, pod + "securityContext", `{runAsUser: -1}`, `-1 is out of range`},
	{"seccomp type", deployment, pod + "securityContext", `{seccompProfile: {type: Default}}`, `"Default" is not supported`},
	{"seccomp without profile", deployment, container + "securityContext", `{seccompProfile: {type: Localhost}}`, `localhostProfile: is required`},
	{"privileged without escalation", deployment, container + "securityContext", `{privileged: true, allowPrivilegeEscalation: false}`, `may not be true`},
	{"node selector", deployment, pod + "nodeSelector", `{a: b c}`, `"b c" is not a valid label value`},
	{"tolerate all", deployment, pod + "tolerations", `[{operator: Exists}]`, accepted},
	{"toleration without key", deployment, pod + "tolerations", `[{effect: NoSchedule}]`, `is required unless the operator is Exists`},
	{"toleration of any value", deployment, pod + "tolerations", `[{key: a, operator: Exists, value: b}]`, `when the operator is Exists`},
	{"toleration effect", deployment, pod + "tolerations", `[{key: a, effect: Never}]`, `"Never" is not supported`},
	{"toleration seconds", deployment, pod + "tolerations", `[{key: a, tolerationSeconds: 1}]`, `unless the effect is NoExecute`},
	{"no node terms", deployment, pod + "affinity.nodeAffinity." + requiredTerms, `{}`, `nodeSelectorTerms: is required`},
	{
		"node term without values", deployment, pod + "affinity.nodeAffinity." + preferredTerms,
		`[{weight: 1, preference: {matchExpressions: [{key: a, operator: In}]}}]`, `values: is required`,
	},
	{"no topology key", deployment, pod + "affinity.podAntiAffinity." + requiredTerms, `[{}]`, `topologyKey: is required`},
	{"weight", deployment, pod + "affinity.podAffinity." + preferredTerms, `[{weight: 101, podAffinityTerm: {topologyKey: a}}]`, `101 is out of range`},
	{"no skew", deployment, pod + "topologySpreadConstraints", `[{topologyKey: a, whenUnsatisfiable: DoNotSchedule}]`, `maxSkew: 0 is out of range`},

	{"rule without verbs", role, "rules", `[{apiGroups: [""], resources: [pods]}]`, `verbs: is required`},
	{"rule without groups", clusterRole, "rules", `[{verbs: [get], resources: [pods]}]`, `apiGroups: is required`},
	{"URL in a Role", role, "rules", `[{verbs: [get], nonResourceURLs: [/a]}]`, `may not be set in a Role`},
	{"URL in a ClusterRole", clusterRole, "rules", `[{verbs: [get], nonResourceURLs: [/a]}]`, accepted},
	{"cluster binding of a Role", clusterBinding, "roleRef.kind", `Role`, `"Role" is not supported`},
	{"subjects with defaults", binding, "subjects", `[{kind: User, name: a@b}, {kind: ServiceAccount, name: a}]`, accepted},
	{"account without namespace", clusterBinding, "subjects", `[{kind: ServiceAccount, name: a}]`, `namespace: is required`},
	{"subject kind", binding, "subjects", `[{kind: Team, name: a}]`, `"Team" is not supported`},
	{"subject group", binding, "subjects", `[{kind: Group, name: a, apiGroup: v1}]`, `"v1" is not supported`},

	{"Service without ports", service, "spec", `{}`, `spec.ports: is required`},
	{"headless Service", service, "spec", `{clusterIP: None}`, accepted},
	{"unnamed second port", service, "spec.ports", `[{name: a, port: 1}, {port: 2}]`, `ports[1].name: is required`},
	{"Service port twice", service, "spec.ports", `[{name: a, port: 1}, {name: b, port: 1, protocol: TCP}]`, `"1/TCP" is a duplicate`},
	{"one port, two protocols", service, "spec.ports", `[{name: a, port: 1}, {name: b, port: 1, protocol: UDP}]`, accepted},
	{"target port", service, "spec.ports.0.targetPort", `70000`, `70000 is out of range`},
	{"node port of a ClusterIP", service, "spec.ports.0.nodePort", `30000`, `when the type is ClusterIP`},

	{"ConfigMap key", configMap, "data", `{a/b: c}`, `"a/b" is not a valid key`},
	{"key in both mappings", configMap, "binaryData", `{a: YQ==}`, `when data has the same key`},
	{"largest ConfigMap", configMap, "data.a", strings.Repeat("x", 1<<20), accepted},
	{"large ConfigMap", configMap, "data.b", strings.Repeat("x", 1<<20), `data: is larger than 1 MiB`},
	{"Secret data", secret, "data", `{a: "!"}`, `is not base64`},
	{"large Secret", secret, "stringData.a", strings.Repeat("x", 1<<20+1), `is larger than 1 MiB`},
}

const envTwice = "env name twice"

func parse(tb testing.TB, text string) *node.Node {
	tb.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	tree, err := node.FromJSON(encoded)
	if err != nil {
		tb.Fatal(err)
	}
	return tree
}

func with(tb testing.TB, tree *node.Node, field, value string) *node.Node {
	tb.Helper()
	return node.With(tree, parse(tb, value), strings.Split(field, ".")...)
}

func (v verdict) object(tb testing.TB) *object.Object {
	tb.Helper()
	return object.New(with(tb, parse(tb, v.base), v.field, v.value))
}

func TestVerdicts(t *testing.T) {
	for _, v := range verdicts {
		t.Run(v.name, func(t *testing.T) {
			o := v.object(t)
			var got []string
			for _, p := range apicheck.Object(o.ID, o.Node) {
				got = append(got, p.Path.String()+": "+p.Message)
			}
			if v.want == accepted && len(got) > 0 || v.want != accepted && (len(got) != 1 || !strings.Contains(got[0], v.want)) {
				t.Errorf("got %q, want %q", got, v.want)
			}
		})
	}
}

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)
