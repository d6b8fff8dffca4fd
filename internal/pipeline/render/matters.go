package render

import (
	"regexp"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
)

// matters returns a test of whether a finding about an input counts. It does not if the input is
// neither written nor needed by a generator: a repository holds much that is none of precast's business.
func (read *inputs) matters() func(finding.Finding) bool {
	var idle map[object.ID]bool // Few renders have a finding about an input, so this waits for the first.
	return func(f finding.Finding) bool {
		if idle == nil {
			idle = read.idle()
		}
		return !idle[f.Object]
	}
}

// idle returns the inputs of which no copy is written or needed.
func (read *inputs) idle() map[object.ID]bool {
	readers := registry.Readers(read.Inputs)
	idle := map[object.ID]bool{}
	for _, o := range read.all {
		isWritten := !isLocal(o) && !read.GeneratedOnly && read.Target == ""
		_, isRead := readers[o.ID]
		soFar, seen := idle[o.ID]
		idle[o.ID] = (soFar || !seen) && o.Kind != "" && !isWritten && !isRead && registry.KindOf(o.ID) == nil
	}
	return idle
}

func onlyAbout(findings finding.List, matters func(finding.Finding) bool) finding.List {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !matters(f) })
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`)

// withVariableFixes corrects the advice for a value that is wrong only because Flux or envsubst has yet to fill it in.
func withVariableFixes(findings finding.List) finding.List {
	for i, f := range findings {
		if name := variable.FindString(f.Message); name != "" && f.Severity == finding.Error {
			findings[i] = f.WithFix("substitute %s before precast reads it, as in `flux envsubst < FILE | precast render -`", name)
		}
	}
	return findings
}
