package main

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	files := must(generate())(t)
	for path, want := range files {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run: make generate", path)
		}
	}
	for _, path := range committed() {
		if files[path] == nil {
			t.Errorf("%s is of no kind; run: make generate", path)
		}
	}
}

func TestEveryKindIsListed(t *testing.T) {
	t.Chdir("../..")
	var listed []string
	for _, k := range kinds {
		listed = append(listed, k.name())
	}
	declared := must(readSource())(t).kinds
	slices.Sort(listed)
	slices.Sort(declared)
	if !slices.Equal(listed, declared) {
		t.Errorf("hack/schemagen/kinds.go lists %v, but schemas/ declares %v", listed, declared)
	}
}

// compile returns a check of JSON documents against an embedded schema.
func compile(t *testing.T, name string) func(document []byte) error {
	compiler := validator.NewCompiler()
	text := must(fs.ReadFile(schemas.JSONSchemas(), name+".json"))(t)
	if err := compiler.AddResource(name, must(validator.UnmarshalJSON(bytes.NewReader(text)))(t)); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile(name))(t)
	return func(document []byte) error {
		return schema.Validate(must(validator.UnmarshalJSON(bytes.NewReader(document)))(t))
	}
}

func TestWhatRendersIsValid(t *testing.T) {
	anyInput, byKind, seen := compile(t, "precast"), map[string]func([]byte) error{}, map[string]bool{}
	for _, k := range kinds {
		byKind[k.group+"/"+k.name()] = compile(t, k.name())
	}
	for _, dir := range append(must(filepath.Glob("../../fixtures/*/*/input"))(t), must(filepath.Glob("../../examples/*"))(t)...) {
		objects, findings := input.Paths([]string{dir}, nil, input.Options{Keep: render.DropGenerated})
		if strings.HasSuffix(dir, "input") && render.Run(objects, render.Options{AllTargets: true, ReadFindings: findings}).Findings.Failed() {
			continue
		}
		for _, o := range objects {
			err := anyInput(node.JSON(o.Node))
			if validate := byKind[o.Group+"/"+o.Kind]; validate != nil && err == nil {
				seen[o.Kind], err = true, validate(node.JSON(o.Node))
			}
			if err != nil {
				t.Errorf("%s: %s: %v", o.File, o.ID, err)
			}
		}
	}
	if len(seen) != len(kinds) {
		t.Errorf("the fixtures and examples hold only %v", seen)
	}
}

func TestVerdicts(t *testing.T) {
	const (
		config  = "apiVersion: precast.dev/v1alpha1\nkind: RenderConfig\n"
		cluster = "apiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata: {name: a, namespace: b}\n"
	)
	validate := compile(t, "precast")
	for name, c := range map[string]struct{ document, complaint string }{
		"misspelt field":        {config + "spec: {sveltos: {versin: v1.14.0}}", "'versin' not allowed"},
		"misspelt inline field": {config + "spec: {sveltos: {agent: {imag: a}}}", "'imag' not allowed"},
		"misspelt metadata":     {config + "metadata: {lables: {}}", "'lables' not allowed"},
		"misspelt value":        {config + "spec: {sveltos: {mode: Override}}", "'Deployments', 'Overrides'"},
		"misspelt kind":         {"apiVersion: precast.dev/v1alpha1\nkind: RenderConf", "'RenderConfig'"},
		"wrong version":         {"apiVersion: precast.dev/v1\nkind: RenderConfig", "precast.dev/v1alpha1"},
		"wrong type":            {config + "spec: {strict: 'true'}", "got string"},
		"missing field":         {cluster + "spec: {workloadIdentity: {provider: AWS}}", "missing property 'endpoint'"},
		"missing name":          {"apiVersion: precast.dev/v1alpha1\nkind: Adoption\nmetadata: {}", "missing property 'name'"},
		"empty fields":          {config + "spec: {set: null, sveltos: {mode: null}}", ""},
		"live export":           {config + "metadata: {creationTimestamp: '2026-01-01T00:00:00Z', managedFields: [{fieldsV1: {'f:spec': {}}}]}\nstatus: {}", ""},
		"new upstream field":    {cluster + "spec: {novel: 1}", ""},
		"another's Cluster":     {"apiVersion: postgresql.cnpg.io/v1\nkind: Cluster", ""},
		"no object":             {"[{op: remove, path: /a}]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := validate(must(yaml.YAMLToJSON([]byte(c.document)))(t))
			if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
				t.Errorf("got %v, want %q", err, c.complaint)
			}
		})
	}
}

func TestAPIServerTakesTheCRDs(t *testing.T) {
	kubeconfig := testenv.Kubeconfig(t, testenv.APIServer(t))
	cache := t.TempDir()
	kubectl := func(stdin, want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "kubectl"), append(args, "--kubeconfig", kubeconfig, "--cache-dir", cache)...)
		cmd.Stdin = strings.NewReader(stdin)
		if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Fatalf("kubectl %v: %v: got %s, want %q", args, err, out, want)
		}
	}
	kubectl("", "created", "create", "-f", "../../"+crdDir)
	for _, crd := range must(filepath.Glob("../../" + crdDir + "/*"))(t) {
		kubectl("", "condition met", "wait", "--for=condition=Established", "--timeout=2m", "-f", crd)
	}
	const head = "apiVersion: precast.dev/v1alpha1\nmetadata: {name: a}\n"
	create := []string{"create", "--dry-run=server", "-o", "jsonpath={.spec}", "-f", "-"}
	kubectl(head+"kind: RenderConfig\nspec: {sveltos: {agent: {image: a}}}", `{"sveltos":{"agent":{"image":"a"}}}`, create...)
	kubectl(head+"kind: RegistryPackagesProxy\nspec: {nodeSelector: {a: b}}", `{"nodeSelector":{"a":"b"}}`, create...)
	kubectl(head+"kind: RenderConfig\nspec: {stirct: true}", `unknown field "spec.stirct"`, create...)
	kubectl(head+"kind: RenderConfig\nspec: {sveltos: {mode: Override}}", `Unsupported value: "Override"`, create...)
}
