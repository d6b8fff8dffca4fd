package diff

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
)

// Mismatch is an object that is not what it was expected to be. One of the two manifests may be nil.
type Mismatch struct {
	Expected, Actual *object.Manifest
	Target           string
	// Cluster is the one that the object is generated for, if that is known.
	Cluster object.ID
	// Predicted says that an operator builds the object.
	Predicted bool
}

// Folded is mismatches that are alike, in the words of a report.
type Folded struct {
	// Members are indices of the mismatches.
	Members []int
	Subject string
	Details []string
	// IsPlain says that it is one object, and is best named by its own name.
	IsPlain bool
}

// FoldMismatches folds as Compare does, but lets every difference count. Overrides get one line if their agents show the effect.
func FoldMismatches(mismatches []Mismatch) (all []Folded) {
	pairs := parallel.Map(mismatches, func(m Mismatch) pair { return pair{m.itemOf(m.Expected), m.itemOf(m.Actual)} })
	c := &comparison{isExact: true}
	if slices.ContainsFunc(mismatches, func(m Mismatch) bool { return m.Predicted }) {
		c.folded = overrideRefs{}
		for _, p := range pairs {
			if it := p.latest(); it.IsOverride {
				c.folded[it.Namespace+"/"+it.Name] = true
			}
		}
	}
	var report Report
	var changed []*outcome
	overrides, indexOf := Folded{Subject: "overrides"}, map[*outcome]int{}
	for i, o := range parallel.Map(pairs, c.compare) {
		if report.count(o); o.consequence == "" || o.isOverride {
			overrides.Members = append(overrides.Members, i)
		} else {
			changed, indexOf[o] = append(changed, o), i
		}
	}
	for _, e := range c.fold(changed) {
		all = append(all, e.folded(indexOf))
	}
	slices.SortFunc(all, func(a, b Folded) int { return cmp.Compare(a.Members[0], b.Members[0]) })
	if overrides.Members != nil {
		overrides.Details = []string{report.Overrides.String()}
		all = append(all, overrides)
	}
	return all
}

func (e Entry) folded(indexOf map[*outcome]int) Folded {
	s := e.section(false)
	f := Folded{Subject: e.subject(), Details: slices.Concat(s.details, s.members), IsPlain: len(e.Members) == 1 && !e.Agents}
	if len(e.Members) == 1 {
		f.Subject, f.Details = s.members[0], s.details
	}
	if f.Subject += e.builder(); s.summary != "" {
		f.Details = slices.Insert(f.Details, 0, s.summary)
	}
	for _, o := range e.outcomes {
		f.Members = append(f.Members, indexOf[o])
	}
	return f
}

func (m Mismatch) itemOf(manifest *object.Manifest) *item {
	if manifest == nil {
		return nil
	}
	it := lazyItem(m.Target, *manifest)
	if it.predicted = m.Predicted; it.predicted { // It has no marks to tell its operator by.
		for op := range registry.Operators {
			if role, _ := op.RoleOf(object.New(it.tree())); role.Alias != "" {
				it.operator, it.Role, it.cluster = op.Name, role, cmp.Or(m.Cluster, role.Cluster, clusterOf(it))
			}
		}
	}
	return it
}
