package webhook

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// providerTerm matches the terms by which AKS and GKE keep every webhook out of their own namespaces.
var providerTerm = regexp.MustCompile(`^(?:(?:control-plane|(?:\S+\.)?(?:azure\.com|gke\.io|google\.com)/\S+) (?:NotIn|DoesNotExist) ` +
	`|kubernetes\.io/metadata\.name NotIn (?:kube|gke|gmp|aks)-)`)

func amended(id object.ID) apply.AmendmentCheck {
	if !isConfiguration(id) {
		return nil
	}
	return checkSelector
}

func checkSelector(field fieldpath.Path, desired, live any) apply.Amendment {
	if name := field[len(field)-1].FieldName; name == nil || *name != "namespaceSelector" || desired == nil {
		return apply.NotAmended
	}
	wanted, found := termsOf(desired), termsOf(live)
	added := found.Difference(wanted).UnsortedList()
	switch byProvider := apply.Where(added, providerTerm.MatchString); {
	case len(byProvider) == 0:
		return apply.NotAmended
	case len(byProvider) == len(added) && found.IsSuperset(wanted):
		return apply.OnlyAmended
	}
	return apply.AmendedAndChanged
}

// termsOf spells a label selector as terms that must all hold. Each value of NotIn is a term, since a provider may add to that list.
func termsOf(selector any) sets.Set[string] {
	fields, _ := selector.(map[string]any)
	terms := sets.New[string]()
	labels, _ := fields["matchLabels"].(map[string]any)
	for key, value := range labels {
		terms.Insert(fmt.Sprintf("%s = %v", key, value))
	}
	for _, expression := range kube.Body(fields).Items("matchExpressions") {
		values, _ := expression["values"].([]any)
		if expression.Text("operator") != "NotIn" {
			values = []any{values}
		}
		for _, value := range values {
			terms.Insert(fmt.Sprintf("%s %s %v", expression.Text("key"), expression.Text("operator"), value))
		}
	}
	return terms
}
