package patch

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	k8syaml "sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/node"
)

func fixtures(tb testing.TB) (objects []*node.Node) {
	tb.Helper()
	text, err := os.ReadFile("testdata/objects.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	for document := range strings.SplitSeq(string(text), "---\n") {
		objects = append(objects, tree(tb, document))
	}
	return objects
}

func tree(tb testing.TB, text string) *node.Node {
	tb.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		tb.Fatal(err)
	}
	return document.Content[0]
}

func mustParse(tb testing.TB, text string) *Patch {
	tb.Helper()
	p, err := Parse(text)
	if err != nil {
		tb.Fatalf("%v in\n%s", err, text)
	}
	return p
}

// viaPrecast applies ConfigMap values in order, as the package's callers do.
func viaPrecast(unpatched *node.Node, values ...string) (*node.Node, error) {
	current := unpatched
	for _, value := range values {
		p, err := Parse(value)
		if err != nil {
			return nil, err
		}
		if p.Mismatch(unpatched) != "" || p.Mismatch(current) != "" {
			continue
		}
		if current, err = p.Apply(current, unpatched); err != nil || p.DeletesObject() {
			return current, err
		}
	}
	return current, nil
}

type kustomizePatch struct {
	Patch  string            `json:"patch"`
	Target map[string]string `json:"target"`
}

// viaKustomize runs the real kustomize under the rules that Sveltos puts around it.
func viaKustomize(unpatched *node.Node, values ...string) (*node.Node, error) {
	var patches []kustomizePatch
	for _, value := range values {
		var p kustomizePatch
		if k8syaml.Unmarshal([]byte(value), &p) != nil || p.Patch == "" {
			p.Patch = value
		}
		if p.Target == nil {
			p.Target = map[string]string{"group": "apps", "kind": "Deployment"}
		}
		// Sveltos first tries the target itself. Only for an absent namespace is it stricter than kustomize.
		if ok, _ := regexp.MatchString(p.Target["namespace"], node.Text(unpatched, "metadata", "namespace")); !ok {
			continue
		}
		if p.Patch = withoutMissingRemoves(p.Patch, unpatched); p.Patch != "[]" {
			patches = append(patches, p)
		}
	}
	return kustomizeBuild(unpatched, patches)
}

func withoutMissingRemoves(body string, unpatched *node.Node) string {
	var ops []map[string]any
	if !regexp.MustCompile(`^\s*(\[|- )`).MatchString(body) || k8syaml.Unmarshal([]byte(body), &ops) != nil {
		return body
	}
	kept := slices.DeleteFunc(slices.Clone(ops), func(op map[string]any) bool {
		keys := strings.FieldsFunc(fmt.Sprint(op["path"]), func(r rune) bool { return r == '/' })
		for i, key := range keys {
			keys[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
		}
		return op["op"] == "remove" && node.Get(unpatched, keys...) == nil
	})
	if len(kept) == len(ops) {
		return body
	}
	return string(node.JSON(node.From(kept)))
}

func kustomizeBuild(object *node.Node, patches []kustomizePatch) (_ *node.Node, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize panicked: %v", cause)
		}
	}()
	var data any
	if err := json.Unmarshal(node.JSON(object), &data); err != nil {
		return nil, err
	}
	manifest, err := yaml.Marshal(data)
	if err != nil {
		return nil, err
	}
	kustomization := node.JSON(node.From(map[string]any{"resources": []string{"object.yaml"}, "patches": patches}))
	files := filesys.MakeFsInMemory()
	for name, content := range map[string][]byte{"object.yaml": manifest, "kustomization.yaml": kustomization} {
		if err := files.WriteFile(name, content); err != nil {
			return nil, err
		}
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
	if err != nil || built.Size() == 0 {
		return object, err
	}
	text, err := built.Resources()[0].MarshalJSON()
	if err != nil {
		return nil, err
	}
	return node.FromJSON(text)
}

// difference names the first place where two trees differ, or returns "".
func difference(got, want *node.Node, path ...string) string {
	if node.Equal(got, want) {
		return ""
	}
	if node.IsMap(got) && node.IsMap(want) {
		for _, side := range []*node.Node{got, want} {
			for key := range node.Fields(side) {
				if d := difference(node.Get(got, key), node.Get(want, key), append(path, key)...); d != "" {
					return d
				}
			}
		}
	}
	if node.IsList(got) && node.IsList(want) && len(got.Content) == len(want.Content) {
		for i := range got.Content {
			if d := difference(got.Content[i], want.Content[i], append(path, fmt.Sprint(i))...); d != "" {
				return d
			}
		}
	}
	return fmt.Sprintf("%s is %s, want %s", node.Pointer(path...), node.JSON(got), node.JSON(want))
}
