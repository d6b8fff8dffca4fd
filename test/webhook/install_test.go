package webhook

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOneConfigurationIsEnoughToBeReady(t *testing.T) {
	c := newCluster(t, home)
	stream, err := render(t, goPlugin{}.policy("  - {"+forbidTag+"}\n  webhook: {namespace: "+home+"}"))
	check(t, err)
	c.apply(t, stream)
	c.runPod(t, nil, t.TempDir())
}

func TestTheSetsRecordNeverWaitsForTheWebhook(t *testing.T) {
	c := newCluster(t, home, "shop")
	configMap := func(name string) client.Object {
		return objects(t, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+", namespace: shop}}"))[0]
	}
	stream, err := render(t, goPlugin{}.policy("  - {builtin: generic, kinds: ^ConfigMap$, exemptUsers: [ada]}\n  webhook: {namespace: "+home+"}"),
		"{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: my.fleet}, spec: {set: {namespace: shop}}}")
	check(t, err)
	c.apply(t, stream)
	c.eventually(t, "the configuration is in force", func() bool { return c.Create(t.Context(), configMap("my-fleet"), client.DryRunAll) != nil })
	check(t, c.Create(t.Context(), configMap("my.fleet-12")))
	check(t, c.Delete(t.Context(), configMap("my.fleet")))
	expectError(t, c.Create(t.Context(), configMap("my.fleet-x")), "failed calling webhook")
	check(t, c.as(t, "ada").Create(t.Context(), configMap("my.fleet-x"))) // Nor does a user whom every entry exempts.
}

func TestWhatAWebhookThatIsDownBlocks(t *testing.T) {
	const (
		labelled = `builtin: enforce_labels, configuration: 'labels: {team: .+}'`
		node     = "{apiVersion: v1, kind: Node, metadata: {name: n1}}"
		access   = "{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectAccessReview, spec: {resourceAttributes: {verb: get}}}"
		service  = "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: " + home + "}, spec: {ports: [{port: 80}]}}"
	)
	lease := func(namespace string) string {
		return "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: l, namespace: " + namespace + "}}"
	}
	for name, p := range map[string]struct {
		plugins          []string
		blocked, allowed []string
		coversNodes      bool
	}{
		"every kind": {
			[]string{labelled},
			[]string{lease("shop"), node},
			[]string{lease("kube-system"), lease("kube-node-lease"), access, service},
			true,
		},
		"a kind by name": {
			[]string{labelled, labelled + ", kinds: '^(Lease|Node)$'"},
			[]string{lease("kube-system")},
			[]string{access, service},
			true,
		},
		"some namespaces": {
			[]string{labelled + `, namespaces: '^sho\w$'`, labelled + ", namespaces: '(!~)^(shop|default|)$'"},
			[]string{lease("shop"), lease("kube-public")},
			[]string{lease("default"), node},
			false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, home, "shop")
			create := func(text string) error { return c.Create(t.Context(), objects(t, []byte(text))[0]) }
			stream, err := render(t, goPlugin{}.policy("  - {"+strings.Join(p.plugins, "}\n  - {")+"}\n  webhook: {namespace: "+home+"}"))
			check(t, err)
			c.apply(t, stream)
			c.eventually(t, "the configuration is in force", func() bool {
				return c.Create(t.Context(), objects(t, []byte(lease("shop")))[0], client.DryRunAll) != nil
			})
			for _, text := range p.blocked {
				expectError(t, create(text), "failed calling webhook")
			}
			for _, text := range p.allowed {
				if err := create(text); err != nil {
					t.Errorf("%s: %v", text, err)
				}
			}
			if p.coversNodes {
				testNodeJoins(t, c)
			}
		})
	}
}
