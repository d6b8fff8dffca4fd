// Package validate checks every generated object with apicheck, and attributes each problem to the input or patch that caused it.
package validate

import (
	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
)

// Objects returns what is wrong with the objects, each problem at the place that caused it.
func Objects(objects []*generate.Object) finding.List {
	var sound parallel.Cache[string, bool]
	return append(duplicates(objects), report(parallel.Map(samples(objects), func(s sample) []fault {
		// Where an outline has a fault, each of its shapes is examined, since each has another input to blame.
		if s.Outline != "" && sound.Get(s.Outline, func() bool { return len(apicheck.Object(s.ID, s.Build())) == 0 }) {
			return nil
		}
		return examine(s)
	}))...)
}

// sample is checked in place of all count objects that have its Shape.
type sample struct {
	*generate.Object
	count int
}

func samples(objects []*generate.Object) []sample {
	var found []sample
	byShape := map[string]int{}
	for _, o := range objects {
		if i, seen := byShape[o.Shape]; seen {
			found[i].count++
			continue
		}
		if o.Shape != "" {
			byShape[o.Shape] = len(found)
		}
		found = append(found, sample{o, 1})
	}
	return found
}
