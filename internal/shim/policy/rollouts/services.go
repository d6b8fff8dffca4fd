package rollouts

import (
	"maps"
	"reflect"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
)

// revisionLabel is what the controller adds to the selector of a Rollout's Service. The selector is atomic, so it then owns all of it.
const revisionLabel = "rollouts-pod-template-hash"

var selectorField = fieldpath.MakePathOrDie("spec", "selector")

func amended(id object.ID) apply.AmendmentCheck {
	if !id.Is("", "Service") {
		return nil
	}
	return checkSelector
}

// checkSelector never lets the label be reset: the Service would reach every revision, and a blue-green Rollout would promote at once.
func checkSelector(field fieldpath.Path, desired, live any) apply.Amendment {
	found, _ := live.(map[string]any)
	if !field.Equals(selectorField) || found[revisionLabel] == nil {
		return apply.NotAmended
	}
	rest := maps.Clone(found)
	if delete(rest, revisionLabel); !reflect.DeepEqual(rest, desired) {
		return apply.NotAmended
	}
	return apply.AmendedForGood
}
