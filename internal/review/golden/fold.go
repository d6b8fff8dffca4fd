package golden

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/diff"
)

// folded returns one difference for all the objects that differ alike, at the place of the first.
func (o Outcome) folded() (all []Difference) {
	var ofObjects []Difference
	var mismatches []diff.Mismatch
	for _, d := range o.Differences {
		if d.mismatch == nil {
			all = append(all, d)
		} else {
			ofObjects, mismatches = append(ofObjects, d), append(mismatches, *d.mismatch)
		}
	}
	for _, f := range diff.FoldMismatches(mismatches) {
		d := ofObjects[f.Members[0]]
		if !f.IsPlain {
			d.Subject, d.Details = f.Subject, nil
			for _, detail := range f.Details {
				d.Details = append(d.Details, finding.Printable(detail))
			}
		}
		for _, i := range f.Members {
			if ofObjects[i].Verdict != d.Verdict {
				d.Verdict = Changed
			}
		}
		all = append(all, d)
	}
	return all
}
