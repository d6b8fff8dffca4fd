package test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/internal/testenv"
)

func TestAPIServerAcceptsEveryOutput(t *testing.T) {
	t.Parallel()
	cluster, err := client.New(testenv.APIServer(t), client.Options{FieldValidation: metav1.FieldValidationStrict})
	check(t, err)

	t.Run("an unknown field is refused", func(t *testing.T) {
		misspelt := parseManifests(t, []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: a}\ndate: {}\n"))
		if dryRun(t, cluster, misspelt[0]) == nil {
			t.Error("the dry run is not strict")
		}
	})
	t.Run("check assumes its defaults", func(t *testing.T) { testDefaults(t, cluster) })
	forEachRender(t, func(t *testing.T, r render) {
		for _, m := range r.output {
			err := dryRun(t, cluster, m)
			if meta.IsNoMatchError(err) && !isGenerated(m) {
				t.Logf("%s is not checked: it is an input of a kind that this server lacks", describe(m))
			} else if err != nil {
				t.Errorf("%s: %v", describe(m), err)
			}
		}
	})
}

// dryRun applies server-side and stores nothing but the object's namespace, which must exist even for a dry run.
func dryRun(t *testing.T, cluster client.Client, m *unstructured.Unstructured) error {
	if namespaced, _ := cluster.IsObjectNamespaced(m); namespaced && m.GetNamespace() == "" {
		m.SetNamespace(metav1.NamespaceDefault) // as kubectl would
	}
	if name := m.GetNamespace(); name != "" {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		check(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), namespace)))
	}
	return cluster.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(m), client.DryRunAll, client.FieldOwner("precast"))
}
