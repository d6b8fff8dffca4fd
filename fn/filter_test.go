package fn_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/fn"
)

const labCluster = `# The lab.
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata:
  name: lab
  namespace: onprem
`

func settings(version string) *yaml.RNode {
	return yaml.MustParse("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {sveltos.version: " + version + "}}")
}

func ExampleFilter() {
	nodes, err := fn.Filter{Config: settings("v1.12.0")}.Filter([]*yaml.RNode{yaml.MustParse(labCluster)})
	if err != nil {
		fmt.Println(err)
	}
	for _, n := range nodes {
		fmt.Println(n.GetKind())
	}
	// Output:
	// SveltosCluster
	// Deployment
}

func TestFilterRendersAPackageInPlace(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "lab.yaml"), []byte(labCluster), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		files := &kio.LocalPackageReadWriter{PackagePath: dir}
		pipeline := kio.Pipeline{Inputs: []kio.Reader{files}, Filters: []kio.Filter{fn.Filter{Config: settings("v1.12.0")}}, Outputs: []kio.Writer{files}}
		if err := pipeline.Execute(); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(filepath.Join(dir, "lab.yaml")); string(text) != labCluster {
		t.Errorf("the input became %q, %v", text, err)
	}
	agents, _ := filepath.Glob(filepath.Join(dir, "generated", "*", "*"))
	if len(agents) != 1 {
		t.Fatalf("got the files %v", agents)
	}
	if text, err := os.ReadFile(agents[0]); strings.Count(string(text), "kind: Deployment\n") != 1 {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestFilterReportsARefusal(t *testing.T) {
	var codes []string
	filter := fn.Filter{Config: settings("v9.0.0"), Report: func(f fn.Finding) { codes = append(codes, f.Code) }}
	nodes, err := filter.Filter([]*yaml.RNode{yaml.MustParse(labCluster)})
	if _, refused := errors.AsType[*fn.RefusedError](err); !refused || nodes != nil || !slices.Contains(codes, "UntestedSveltosVersion") {
		t.Errorf("got %d nodes, %v and the findings %v", len(nodes), err, codes)
	}
}

func TestFilterAcceptsNoNodes(t *testing.T) {
	if nodes, err := (fn.Filter{}).Filter(nil); len(nodes) != 0 || err != nil {
		t.Errorf("got %d nodes and %v", len(nodes), err)
	}
}
