package krm

import (
	"encoding/json"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
)

// isSelected reports whether kpt passed the item as part of a selection of the package. Older releases use the second key.
func isSelected(o *object.Object) bool {
	return o.Annotation("internal.config.kubernetes.io/kpt-resource-id") != "" || o.Annotation("internal.config.k8s.io/kpt-resource-id") != ""
}

// checkSelection refuses to generate an object that kpt may hide from the next pass, which would then add a copy.
// The Kptfile tells what is hidden. Where it is hidden itself, the earlier output that came through has to.
func checkSelection(generated []object.Manifest, items []*object.Object) finding.List {
	if !slices.ContainsFunc(items, isSelected) {
		return nil
	}
	steps, seen := selectingSteps(items), map[object.ID]bool{}
	for _, o := range items {
		if registry.IsGenerated(o) {
			seen[withoutName(o.ID)] = true
		}
	}
	for _, m := range generated {
		selected := seen[withoutName(m.ID)]
		if len(steps) > 0 {
			o := object.New(m.Build())
			selected = !slices.ContainsFunc(steps, func(s step) bool { return !s.selects(o) })
		}
		if !selected {
			return finding.List{finding.New(finding.OutputNotSelected, finding.Place{},
				"kpt's selectors or exclusions may hide the generated %s from the next render, which would add a copy of it", m.ID)}
		}
	}
	return nil
}

func withoutName(id object.ID) object.ID {
	id.Name = ""
	return id
}

// step is a function in a Kptfile's pipeline.
type step struct {
	Exec      string     `json:"exec"`
	Image     string     `json:"image"`
	Selectors []selector `json:"selectors"`
	Exclude   []selector `json:"exclude"`
}

// selectingSteps returns the steps that run precast on a selection, from the Kptfiles among the items.
func selectingSteps(items []*object.Object) []step {
	var steps []step
	for _, o := range items {
		if !o.Is("kpt.dev", "Kptfile") {
			continue
		}
		for _, mutator := range node.Items(node.Get(o.Node, "pipeline", "mutators")) {
			var s step
			if json.Unmarshal(node.JSON(mutator), &s) == nil && strings.Contains(s.Exec+s.Image, "precast") && len(s.Selectors)+len(s.Exclude) > 0 {
				steps = append(steps, s)
			}
		}
	}
	return steps
}

func (s step) selects(o *object.Object) bool {
	matches := func(by selector) bool { return by.matches(o) }
	return (len(s.Selectors) == 0 || slices.ContainsFunc(s.Selectors, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

// selector matches the objects that have every field that is set.
type selector struct {
	APIVersion  string            `json:"apiVersion"`
	Kind        string            `json:"kind"`
	Namespace   string            `json:"namespace"`
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func (s selector) matches(o *object.Object) bool {
	allows := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return allows(s.APIVersion, o.APIVersion) && allows(s.Kind, o.Kind) && allows(s.Namespace, o.Namespace) && allows(s.Name, o.Name) &&
		hasAll(s.Labels, o.Label) && hasAll(s.Annotations, o.Annotation)
}

func hasAll(wanted map[string]string, get func(key string) string) bool {
	for key, value := range wanted {
		if get(key) != value {
			return false
		}
	}
	return true
}
