package rollouts

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// pin is the selector of a live Deployment, and the entry of an Adoption that gives it.
type pin struct {
	selector map[string]string
	at       field
}

// readPins returns the pins by namespace. Equal pins for one namespace count as one.
func readPins(in *generate.Inputs, managers []manager) (map[string]pin, finding.List) {
	var findings finding.List
	pins := map[string]pin{}
	for _, adoption := range in.Adoptions {
		for i, entry := range adoption.Rollouts {
			at := root(adoption.Object, &findings).child("spec", "rollouts").index(i)
			if !checkPin(at, entry) {
				continue
			}
			if earlier, pinned := pins[entry.Namespace]; !pinned {
				pins[entry.Namespace] = pin{selector: entry.Selector, at: at}
			} else if !maps.Equal(earlier.selector, entry.Selector) {
				at.child("selector").report(rollouts.ConflictingSelectorPin, "%s already pins %s to %s",
					earlier.at.place().Subject(), entry.Namespace, labels.Set(earlier.selector))
			}
		}
	}
	matchPins(pins, managers)
	if in.Live { // Live managers come and go. Under strict, the pin of a deleted one would hold back all others.
		findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Is(rollouts.UnusedSelectorPin) })
	}
	return pins, findings
}

// checkPin reports whether the entry is sound.
func checkPin(at field, entry schemas.RolloutsPin) bool {
	before := len(*at.findings)
	if namespace := at.child("namespace"); namespace.require(entry.Namespace) {
		namespace.add(apicheck.Namespace(entry.Namespace))
	}
	checkOwnLabels(at.child("selector"), entry.Selector)
	if _, present := entry.Selector[nameLabel]; !present {
		at.child("selector").invalid(fmt.Sprintf("lacks %s: %s, which every install selects", nameLabel, rollouts.Name),
			"copy all of the live Deployment's spec.selector.matchLabels")
	}
	return len(*at.findings) == before
}

// matchPins reports the pins that have no manager, and those that their manager contradicts.
func matchPins(pins map[string]pin, managers []manager) {
	managed := map[string]bool{}
	for _, m := range managers {
		managed[m.Namespace] = true
		pins[m.Namespace].checkAgainst(m)
	}
	for _, namespace := range slices.Sorted(maps.Keys(pins)) {
		if managed[namespace] {
			continue
		}
		fix := "correct the namespace, or remove the pin"
		if closest := text.Closest(namespace, slices.Collect(maps.Keys(managed))); closest != "" {
			fix = "did you mean " + closest + "?"
		}
		pins[namespace].at.child("namespace").reportWithFix(rollouts.UnusedSelectorPin, "no RolloutManager is in "+namespace, fix)
	}
}

func (p pin) checkAgainst(m manager) {
	for _, key := range slices.Sorted(maps.Keys(p.selector)) {
		if value, set := m.spec.AdditionalMetadata.Labels[key]; set && value != p.selector[key] && key != nameLabel {
			p.at.child("selector", key).reportWithFix(rollouts.ConflictingSelectorPin,
				fmt.Sprintf("the pods must carry %q, but additionalMetadata of %s gives them %q", p.selector[key], m.ID, value),
				"give the label its pinned value; to change a selector, remove the pin and recreate the Deployment")
		}
	}
}
