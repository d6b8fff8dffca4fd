package test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/object"
)

// manifests are objects as kubectl and Argo CD read them: by YAML 1.1, where a bare `yes` is a boolean.
type manifests []*unstructured.Unstructured

func parseManifests(t *testing.T, stream []byte) manifests {
	t.Helper()
	var found manifests
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return found
		}
		check(t, err)
		var content map[string]any
		check(t, utilyaml.Unmarshal(document, &content))
		if content != nil {
			found = append(found, &unstructured.Unstructured{Object: content})
		}
	}
}

func isGenerated(m *unstructured.Unstructured) bool {
	return m.GetAnnotations()[object.SourceAnnotation] != ""
}

func describe(m *unstructured.Unstructured) string {
	return object.ID{Kind: m.GetKind(), Namespace: m.GetNamespace(), Name: m.GetName()}.String()
}

// applied returns what would reach a cluster from a function's output.
// A function must hand its inputs back whole, where render drops what a server had added to them.
func (all manifests) applied() manifests {
	all = slices.DeleteFunc(all, func(m *unstructured.Unstructured) bool {
		return m.GetAnnotations()[object.LocalConfigAnnotation] == "true"
	})
	for _, m := range all {
		dropAnnotations(m, object.IsHostAnnotation)
		if !isGenerated(m) {
			dropServerFields(m)
		}
	}
	return all
}

func dropServerFields(m *unstructured.Unstructured) {
	delete(m.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		unstructured.RemoveNestedField(m.Object, "metadata", field)
	}
	dropAnnotations(m, func(key string) bool {
		return key == "kubectl.kubernetes.io/last-applied-configuration" || key == "deployment.kubernetes.io/revision"
	})
}

func dropAnnotations(m *unstructured.Unstructured, unwanted func(key string) bool) {
	for key := range m.GetAnnotations() {
		if unwanted(key) {
			unstructured.RemoveNestedField(m.Object, "metadata", "annotations", key)
		}
	}
}

// canonical returns text that depends on the order of neither objects nor keys.
func (all manifests) canonical(t *testing.T) []byte {
	t.Helper()
	documents := make([]string, len(all))
	for i, m := range all {
		m = m.DeepCopy()
		if len(m.GetAnnotations()) == 0 {
			m.SetAnnotations(nil) // hosts drop an empty mapping
		}
		text, err := yaml.Marshal(m.Object)
		check(t, err)
		documents[i] = "--- # " + describe(m) + "\n" + string(text)
	}
	slices.Sort(documents)
	return []byte(strings.Join(documents, ""))
}

func requireSame(t *testing.T, rendered manifests, host string, got manifests) {
	t.Helper()
	if d := diff.Diff("render", rendered.canonical(t), host, got.canonical(t)); d != nil {
		t.Errorf("%s gives other objects than render:\n%s", host, d)
	}
}
