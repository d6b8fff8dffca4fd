package validate

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// fault is a problem in a sample, and its cause if the sample has a history.
type fault struct {
	apicheck.Problem
	sample sample
	cause  generate.Cause
}

func examine(s sample) []fault {
	problems := apicheck.Object(s.ID, s.Build())
	if len(problems) == 0 {
		return nil
	}
	faults := make([]fault, len(problems))
	for i, p := range problems {
		faults[i] = fault{Problem: p, sample: s}
	}
	if s.History != nil {
		blame(faults, s.ID, s.History())
	}
	return faults
}

// blame attributes each fault to the step that introduced it: the earliest one after which it is never absent.
func blame(faults []fault, id object.ID, history []generate.Step) {
	open := make([]*fault, len(faults))
	for i := range faults {
		open[i] = &faults[i]
	}
	for _, step := range slices.Backward(history) {
		present := map[apicheck.Key]bool{}
		for _, p := range apicheck.Object(id, step.Node) {
			present[p.Key] = true
		}
		if open = slices.DeleteFunc(open, func(f *fault) bool { return !present[f.Key] }); len(open) == 0 {
			return
		}
		for _, f := range open {
			f.cause = step.Cause
		}
	}
}

// report makes one finding of all the faults that have the same problem and cause.
func report(faultsBySample [][]fault) finding.List {
	type group struct {
		apicheck.Key
		kind  string
		cause generate.Cause
		// source is set only if the cause does not identify an input.
		source *object.Object
	}
	var firsts []fault
	positions := map[group]int{}
	for _, faults := range faultsBySample {
		counted := map[group]bool{}
		for _, f := range faults {
			key := group{Key: f.Key, kind: f.sample.Kind, cause: f.cause}
			if f.cause.Kind == "" || f.cause.Kind == generate.ByInput && !hasPlace(f.cause) {
				key.source = f.sample.Source
			}
			if i, seen := positions[key]; !seen {
				positions[key] = len(firsts)
				firsts = append(firsts, f)
			} else if !counted[key] {
				firsts[i].sample.count += f.sample.count
			}
			counted[key] = true
		}
	}
	var findings finding.List
	for _, f := range firsts {
		findings.Add(f.finding())
	}
	return findings
}

func hasPlace(cause generate.Cause) bool {
	return cause.Place.File != "" || cause.Place.Object.Kind != ""
}

func (f fault) finding() finding.Finding {
	place := f.cause.Place
	if !hasPlace(f.cause) {
		place = finding.At(f.sample.Source)
	}
	subject := describe(f.sample.Object)
	if f.cause.Place.Object.Is(schemas.Group, schemas.KindPatch) && f.sample.Target == "" {
		subject += " of " + f.sample.Source.String() // The value may come from that cluster.
	}
	if f.sample.count > 1 {
		subject += fmt.Sprintf(" and %d more", f.sample.count-1)
	}
	if f.Dropped {
		origin := "the generated " + subject + " would lose a field"
		if f.cause.Kind != "" {
			origin = f.cause.String() + " gives " + subject + " a field that would be lost"
		}
		return finding.New(finding.DroppedField, place, "%s: %s: %s", origin, f.Path, f.Message).WithFix("%s", f.Fix)
	}
	verdict := "the generated " + subject + " would be invalid"
	if f.cause.Kind != "" {
		verdict = f.cause.String() + " makes " + subject + " invalid"
	}
	return finding.New(finding.InvalidField, place, "%s: %s: %s", verdict, f.Path, f.Message).WithFix("%s", f.Fix)
}
