package webhook

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const reachPolicy = `
  - name: few-replicas
    kinds: ^Deployment$
    exemptUsers: [ada]
    exemptGroups: [on-call]
    cel: {expression: 'object.spec.replicas <= 5', message: run at most five replicas}
  - {name: scales, kinds: ^Scale$, cel: {expression: 'object.spec.?replicas.orValue(0) != 4', message: not four}}
  - name: small
    kinds: ^Pod$
    cel: {expression: 'object.spec.containers.all(c, c.resources.requests.cpu != "2")', message: too much CPU}
  - {name: no-guests, kinds: ^Pod$, cel: {expression: '!has(object.spec.ephemeralContainers)', message: no debugging}}
  - {builtin: registry_cache, configuration: 'replacements: [{find: ^docker.io/, replace: mirror.example/}]'}
  - {name: lines, dryRun: true, kinds: ^ConfigMap$, cel: {expression: 'false', message: "add an owner,\n\tplease\n"}}
  - {name: owner, builtin: enforce_labels, endpoints: /validate/others, kinds: '^(DaemonSet|Secret)$', configuration: 'labels: {owner: .+}'}
  - {name: any-kind, operations: CREATE, labels: [{key: joining}], cel: {expression: 'false', message: not for a joining node}}
  - {name: herds, kinds: '^(Herd|Scale)$', cel: {expression: 'object.spec.?replicas.orValue(0) != 13', message: not thirteen}}
  - {name: pools, kinds: ^Node$, cel: {expression: 'has(object.metadata.labels)', message: name the pool}}
  webhook: {namespace: ` + home + `}`

const herds = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: herds.example.com, annotations: {config.kubernetes.io/local-config: 'true'}},
  spec: {group: example.com, scope: Namespaced, names: {kind: Herd, plural: herds}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
    subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}}]}}`

func workload(t *testing.T, kind, spec string) client.Object {
	return objects(t, []byte("{apiVersion: apps/v1, kind: "+kind+", metadata: {name: web, namespace: shop}, spec: {"+spec+
		"selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: 'a.example/app:1'}]}}}}"))[0]
}

func merge(text string) client.Patch {
	return client.RawPatch(types.StrategicMergePatchType, []byte(text))
}

// as is an administrator under another name.
func (c *cluster) as(t *testing.T, user string, groups ...string) client.Client {
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: append(groups, "system:masters")}
	other, err := client.New(config, client.Options{})
	check(t, err)
	return other
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func TestNoWayRoundARule(t *testing.T) {
	c := newCluster(t, home, "shop")
	stream, err := render(t, goPlugin{}.policy(reachPolicy), herds)
	check(t, err)
	check(t, c.Create(t.Context(), objects(t, []byte(herds))[0]))
	check(t, c.Create(t.Context(), workload(t, "Deployment", "replicas: 9, ")))
	check(t, c.Create(t.Context(), workload(t, "StatefulSet", "")))
	c.install(t, stream, nil, t.TempDir())
	big := deploymentIn(t, stream)
	big.Namespace, big.Spec.Replicas = "shop", new(int32(6))
	c.eventually(t, "the API server calls both routes", func() bool { return c.denies(t, big, "at most five") })

	t.Run("scale", func(t *testing.T) { testScale(t, c) })
	t.Run("rules on other kinds do not stop the scaling of a custom one", func(t *testing.T) {
		herd := func() client.Object {
			return objects(t, []byte("{apiVersion: example.com/v1, kind: Herd, metadata: {name: h, namespace: shop}, spec: {replicas: 1}}"))[0]
		}
		scale := func(replicas string) error {
			return c.SubResource("scale").Patch(t.Context(), herd(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": `+replicas+`}}`)))
		}
		check(t, c.Create(t.Context(), herd()))
		expectError(t, scale("13"), "not thirteen")
		check(t, scale("12")) // The webhook has no right to read it.
	})
	t.Run("a running pod", func(t *testing.T) {
		pod := objects(t, []byte("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}, "+
			"spec: {containers: [{name: app, image: nginx, resources: {requests: {cpu: 1}}}]}}"))[0]
		check(t, c.Create(t.Context(), pod))
		var stored corev1.Pod
		check(t, c.Get(t.Context(), client.ObjectKeyFromObject(pod), &stored))
		if image := stored.Spec.Containers[0].Image; image != "mirror.example/library/nginx" {
			t.Errorf("the image is %s", image)
		}
		resize := func(cpu string) error {
			return c.SubResource("resize").Patch(t.Context(), &stored, merge(`{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": `+cpu+`}}}]}}`))
		}
		expectError(t, resize("2"), "too much CPU")
		check(t, resize("3"))
		debug := merge(`{"spec": {"ephemeralContainers": [{"name": "sh", "image": "sh"}]}}`)
		expectError(t, c.SubResource("ephemeralcontainers").Patch(t.Context(), &stored, debug), "no debugging")
	})
	t.Run("a warning of several lines", func(t *testing.T) {
		var got warnings
		config := rest.CopyConfig(c.config)
		config.WarningHandler = &got
		listener, err := client.New(config, client.Options{})
		check(t, err)
		check(t, listener.Create(t.Context(), objects(t, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: w, namespace: shop}}"))[0]))
		if !slices.Equal(got, warnings{"lines (dry run): add an owner, please"}) {
			t.Errorf("got %q", got)
		}
	})
	t.Run("others takes any kind", func(t *testing.T) {
		expectError(t, c.Create(t.Context(), workload(t, "DaemonSet", "")), "the label owner is missing")
	})
	t.Run("a joining node is judged while the webhook is up", func(t *testing.T) {
		expectError(t, c.asKubelet(t).Create(t.Context(), objects(t, []byte("{apiVersion: v1, kind: Node, metadata: {name: n2}}"))[0]), "name the pool")
		labelled := objects(t, []byte("{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {joining: now}}}"))[0]
		expectError(t, c.Create(t.Context(), labelled), "not for a joining node")
		check(t, c.asKubelet(t).Create(t.Context(), labelled))
	})
}

func testScale(t *testing.T, c *cluster) {
	scale := func(by client.Client, kind, replicas string) error {
		return by.SubResource("scale").Patch(t.Context(), workload(t, kind, ""), merge(`{"spec": {"replicas": `+replicas+`}}`))
	}
	expectError(t, scale(c, "Deployment", "50"), "run at most five replicas")
	check(t, scale(c, "Deployment", "7")) // It is older than the policy, and shrinks.
	check(t, scale(c, "Deployment", "0"))
	expectError(t, scale(c, "Deployment", "6"), "run at most five replicas")
	expectError(t, scale(c, "Deployment", "4"), "not four")
	check(t, scale(c, "StatefulSet", "50")) // The webhook has no right to read it, and no need.
	check(t, scale(c.as(t, "ada"), "Deployment", "20"))
	check(t, scale(c.as(t, "bo", "on-call"), "Deployment", "21"))
	expectError(t, scale(c.as(t, "adam", "on-call-soon"), "Deployment", "22"), "run at most five replicas")
	var stored appsv1.Deployment
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, &stored))
	if *stored.Spec.Replicas != 21 {
		t.Errorf("there are %d replicas", *stored.Spec.Replicas)
	}
}

// testNodeJoins makes the requests of a kubelet and of the controllers, in their order, while the webhook is down.
func testNodeJoins(t *testing.T, c *cluster) {
	node := objects(t, []byte("{apiVersion: v1, kind: Node, metadata: {name: n3}, "+
		"spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}"))[0]
	check(t, c.asKubelet(t).Create(t.Context(), node))
	drivers := objects(t, []byte("{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n3}, spec: {drivers: []}}"))[0]
	check(t, c.asKubelet(t).Create(t.Context(), drivers))
	ready := merge(`{"spec": {"taints": null}}`)
	expectError(t, c.Patch(t.Context(), node, ready), "failed calling webhook")
	check(t, c.as(t, "system:kube-controller-manager").Patch(t.Context(), node, merge(`{"spec": {"podCIDR": "10.0.0.0/24"}}`)))
	check(t, c.as(t, "system:serviceaccount:kube-system:node-controller", "system:serviceaccounts:kube-system").Patch(t.Context(), node, ready))
}
