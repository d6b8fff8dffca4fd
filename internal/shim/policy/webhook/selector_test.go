package webhook

import (
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/shim/apply"
)

func TestOnlyAProvidersTermsAreAmendments(t *testing.T) {
	selector := func(expressions string) (parsed any) {
		if err := yaml.Unmarshal([]byte("matchExpressions: ["+expressions+"]"), &parsed); err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	exempt := func(names string) string {
		return "{key: kubernetes.io/metadata.name, operator: NotIn, values: [" + names + "]}, "
	}
	const aks = "{key: control-plane, operator: NotIn, values: ['true']}, {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}"
	for live, want := range map[string]apply.Amendment{
		exempt("home"):       apply.NotAmended,
		exempt("home, shop"): apply.NotAmended,
		exempt("home") + aks: apply.OnlyAmended,
		exempt("home") + "{key: control-plane, operator: DoesNotExist}": apply.OnlyAmended,
		exempt("home") + exempt("kube-system, gke-managed-system"):      apply.OnlyAmended,
		exempt("home, kube-system"):                                     apply.OnlyAmended,
		exempt("home, shop") + aks:                                      apply.AmendedAndChanged,
		aks:                                                             apply.AmendedAndChanged,
	} {
		if got := checkSelector(fieldpath.MakePathOrDie("namespaceSelector"), selector(exempt("home")), selector(live)); got != want {
			t.Errorf("%s: got %d, want %d", live, got, want)
		}
	}
}
