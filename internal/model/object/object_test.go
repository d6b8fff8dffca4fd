package object

import (
	"cmp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/node"
)

func parse(text string) *node.Node { return kyaml.MustParse(text).YNode() }

func TestNew(t *testing.T) {
	for text, want := range map[string]struct {
		id   ID
		name string
	}{
		"{apiVersion: v1, kind: Node, metadata: {name: 0123}}":                {ID{Kind: "Node", Name: "0123"}, "Node/0123"},
		"{apiVersion: a.b/v1, kind: App, metadata: {name: a, namespace: ns}}": {ID{"a.b", "App", "ns", "a"}, "App/ns/a"},
		"{kind: [App], metadata: text}":                                       {ID{}, "/"},
	} {
		if got := New(parse(text)).ID; got != want.id || got.String() != want.name {
			t.Errorf("%s is %#v, or %s; want %v", text, got, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	ordered := []ID{
		{Kind: "Namespace", Name: "z"},
		{Kind: "ConfigMap", Namespace: "a", Name: "y"},
		{Kind: "ConfigMap", Namespace: "a", Name: "z"},
		{Kind: "ConfigMap", Namespace: "b", Name: "a"},
		{Kind: "ServiceAccount"},
		{Kind: "RoleBinding"},
		{Group: "a", Kind: "Cluster", Name: "z"},
		{Group: "b", Kind: "Cluster", Name: "a"},
		{Kind: "SveltosCluster"},
		{Kind: "Deployment"},
		{Kind: "MutatingWebhookConfiguration"},
	}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%#v, %#v) is %d", a, b, got)
			}
		}
	}
}

func TestMarks(t *testing.T) {
	for annotations, want := range map[string]struct{ local, generated bool }{
		"":                                  {},
		LocalConfigAnnotation + ": 'true'":  {local: true},
		LocalConfigAnnotation + ": ''":      {local: true},
		LocalConfigAnnotation + ": 'false'": {},
		SourceAnnotation + ": Cluster/a/b":  {generated: true},
		SourceAnnotation + ": fleet-repo":   {},
		SourceAnnotation + ": acme/fleet":   {},
	} {
		o := New(parse("metadata: {annotations: {" + annotations + "}}"))
		if o.IsLocalConfig() != want.local || o.HasSource() != want.generated {
			t.Errorf("{%s} is not %+v", annotations, want)
		}
	}
}

func TestDesired(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"a live export": {
			"{metadata: {name: a, uid: u, resourceVersion: '1', creationTimestamp: null, managedFields: []}, spec: {status: a}, status: {}}",
			`{"metadata":{"name":"a"},"spec":{"status":"a"}}`,
		},
		"tools' annotations": {
			"metadata: {annotations: {" + PathAnnotation + ": a, mine: b, deployment.kubernetes.io/revision: '1'}}",
			`{"metadata":{"annotations":{"mine":"b"}}}`,
		},
		"the last annotation":      {"metadata: {annotations: {" + LegacyIndexAnnotation + ": '0'}}", `{"metadata":{}}`},
		"the user's own emptiness": {"metadata: {annotations: {}}", `{"metadata":{"annotations":{}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			got := Desired(parse(c.in))
			if string(node.JSON(got)) != c.want || Desired(got) != got {
				t.Errorf("got %s, or a copy on the second pass; want %s", node.JSON(got), c.want)
			}
		})
	}
}

func TestEditsReturnAnotherObjectOnlyOnChange(t *testing.T) {
	o := New(parse("metadata: {annotations: {text: '1', number: 1}}"))
	o.Written, o.File = o.Node, "a.yaml"
	if o.WithNode(WithAnnotation(o.Node, "text", "1")) != o {
		t.Error("setting the present value made a copy")
	}
	edited := o.WithNode(WithAnnotation(o.Node, "number", "1"))
	if !node.IsString(node.Get(edited.Node, "metadata", "annotations", "number")) || edited.Written != nil || edited.File != o.File {
		t.Errorf("the edit gave %+v with %s", *edited, node.JSON(edited.Node))
	}
	if o.Written != o.Node {
		t.Error("the original changed")
	}
}

func TestLabelsServeSelectors(t *testing.T) {
	set := Labels{parse("{a: x, empty: ''}")}
	for text, want := range map[string]bool{"a=x": true, "a=y": false, "empty": true, "empty=": true, "b": false, "b=": false, "!b": true} {
		if selector, err := labels.Parse(text); err != nil || selector.Matches(set) != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}

func TestManifest(t *testing.T) {
	got := node.JSON(TreeOf(corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: "no"},
		Spec:       corev1.ServiceSpec{ClusterIP: "None"},
	}))
	if want := `{"apiVersion":"v1","kind":"Service","metadata":{"name":"no"},"spec":{"clusterIP":"None"}}`; string(got) != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
