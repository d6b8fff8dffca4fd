package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// remark is what one plugin had to say of one object.
type remark struct {
	topic
	object *generate.Object
	reason string
	// field is the one at fault, as byName spells it, or nil.
	field node.Path
}

// topic is equal for remarks that one change is likely to mend.
type topic struct {
	code  finding.Rule
	entry int
	kind  string
}

// mostAlike is how many remarks on one topic are shown before the rest are counted.
const mostAlike = 3

var verbs = map[finding.Rule]string{
	chain.AdmissionDenied:          "denies",
	chain.AdmissionWouldDeny:       "would deny",
	chain.AdmissionPluginFailed:    "fails on",
	chain.AdmissionChangedIdentity: "may not edit",
	chain.AdmissionEditNotApplied:  "would edit",
}

// fold keeps a plugin that refuses a whole fleet from burying every other finding.
func (p *policy) fold(remarks []remark) finding.List {
	slices.SortStableFunc(remarks, func(a, b remark) int {
		return cmp.Or(object.Compare(a.object.Source.ID, b.object.Source.ID), object.Compare(a.object.ID, b.object.ID))
	})
	alike := map[topic][]remark{}
	for _, r := range remarks {
		alike[r.topic] = append(alike[r.topic], r)
	}
	var findings finding.List
	for _, group := range alike {
		shown := min(len(group), mostAlike)
		for _, r := range group[:shown] {
			findings.Add(p.findingOf(r.code, r.entry, finding.At(r.object.Source), describe(r.object), r.reason))
		}
		if rest := len(group) - shown; rest > 0 {
			findings[len(findings)-1].Message += fmt.Sprintf(" (and %d more of this kind)", rest)
		}
	}
	return findings.Sorted()
}

func describe(o *generate.Object) string {
	if o.Predicted {
		return "the predicted " + o.Describe()
	}
	return o.Describe()
}

func (p *policy) findingOf(code finding.Rule, entry int, place finding.Place, subject, reason string) finding.Finding {
	f := finding.New(code, place, "plugin %s %s %s: %s", p.entryName(entry), verbs[code], subject, reason)
	f.DryRun = p.spec.Plugins[entry].DryRun
	if code == chain.AdmissionDenied && strings.HasPrefix(reason, chain.FailedPrefix) {
		return f.WithFix("correct the plugin, or set its failurePolicy; in CEL, guard an optional field with has()")
	}
	return f
}
