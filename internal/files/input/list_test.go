package input

import (
	"strings"
	"testing"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

const resourceListHead = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n"

func encode(t *testing.T, n *node.Node) string {
	t.Helper()
	text, err := kyaml.String(n)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestResourceListHandsOnEveryItem(t *testing.T) {
	list, findings := ReadResourceList(strings.NewReader(resourceListHead+
		item(manifest("a")+"  annotations: {internal.config.kubernetes.io/path: dir/a.yaml, x: true}\n")+
		"- resources: [a.yaml]\n"+
		item("apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: inner}\n")+
		"functionConfig: "+jsonManifest("config")+"\nresults:\n- {severity: error, message: earlier}\n"), Options{})
	if len(findings) > 0 || len(list.Items) != 3 || len(list.Results) != 1 || list.FunctionConfig.Name != "config" {
		t.Fatalf("got %+v\n%s", list, places(findings))
	}
	if first := list.Items[0]; first.File != "dir/a.yaml" || first.Lines || list.Items[1].File != "" {
		t.Errorf("got the files %q and %q", first.File, list.Items[1].File)
	}
	if inner, ok := Unwrap(list.Items[2]); !ok || len(inner) != 1 || inner[0].String() != "Secret/inner" {
		t.Errorf("unwrapped %v", inner)
	}
	if _, ok := Unwrap(list.Items[0]); ok {
		t.Error("unwrapped a ConfigMap")
	}
}

func TestResourceListForms(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		items   int
		refused bool
	}{
		"null config":    {text: resourceListHead + item(manifest("a")) + "functionConfig: null\n", items: 1},
		"missing items":  {text: strings.TrimSuffix(resourceListHead, "items:\n")},
		"JSON":           {text: `{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList","items":[` + jsonManifest(`\ud83d\ude00\/`) + "]}", items: 1},
		"empty":          {refused: true},
		"plain manifest": {text: manifest("a") + "---\n" + manifest("b"), refused: true},
		"plain list":     {text: listHead + item(manifest("a")), refused: true},
		"two":            {text: resourceListHead + "---\n" + resourceListHead, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			list, findings := ReadResourceList(strings.NewReader(c.text), Options{})
			refused := len(findings) == 1 && findings[0].Is(finding.InvalidResourceList) && strings.Contains(findings[0].Fix, "precast render -")
			if refused != c.refused || findings.Failed() != c.refused || len(list.Items) != c.items || list.FunctionConfig != nil {
				t.Errorf("got %+v\n%s", list, places(findings))
			}
		})
	}
}

func TestResourceListCommentsAreWrittenBackInPlace(t *testing.T) {
	items := "# above the first\n" + item(manifest("a # line")+"  # foot of name\n") +
		item("# head of key\n"+manifest("b")+"list:\n# head of entry\n- x # entry\n# foot of list\n") +
		"# above the third\n" + item(manifest("c")+"# last\n")
	text := resourceListHead + items + "functionConfig: null\n"
	want := encode(t, node.Get(kyaml.MustParse(text).YNode(), "items"))
	if strings.Count(want, "#") != strings.Count(items, "#") {
		t.Fatalf("kyaml itself loses comments:\n%s", want)
	}
	for _, size := range []int{1, 1 << 20} {
		got := node.List()
		for _, o := range readIn(size, text, true).objects {
			got.Content = append(got.Content, o.Node)
		}
		if got := encode(t, got); got != want {
			t.Errorf("batches of %d gave\n%s\nwant\n%s", size, got, want)
		}
	}
}
