// Package validate is the last look at everything generated, for what the API server would refuse.
//
// It errs on the server's side: where releases differ it takes the most lenient, and it refuses
// nothing that a server would create, but for a repeated env name, which server-side apply refuses.
package validate

import (
	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
)

// Objects returns what is wrong with the objects, each problem at the place that caused it.
func Objects(objects []*generate.Object) finding.List {
	return append(duplicates(objects), report(parallel.Map(samples(objects), examine))...)
}

// sample is an object that stands for all of its shape.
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
