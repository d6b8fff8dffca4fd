package explain

import (
	"slices"

	"precast.dev/precast/internal/pipeline/generate"
)

// Overlap is two patches that write the same fields of an object.
type Overlap struct {
	Earlier Cause `json:"earlier"`
	// Later is the one that wins.
	Later  Cause    `json:"later"`
	Fields []string `json:"fields"`
	// SameValues says that the two agree on all of the fields.
	SameValues bool `json:"sameValues"`
	ClusterSet
}

// conflict is one field that two patches write.
type conflict struct {
	earlier, later Cause
	field          string
	sameValue      bool
}

// shapes gathers the objects that get several patches, so that only one of each shape is traced.
type shapes struct {
	index   map[string]int
	samples []*generate.Object
	uses    []shapeUse
}

type shapeUse struct {
	cluster *cluster
	shape   int
}

func (s *shapes) add(c *cluster, o *generate.Object, outcomes []generate.Outcome) {
	applied := where(outcomes, func(o generate.Outcome) bool { return o.Fate == generate.Applied })
	if len(applied) < 2 {
		return
	}
	i, known := s.index[o.Shape]
	if !known || o.Shape == "" {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i, s.samples = len(s.samples), append(s.samples, o)
		s.index[o.Shape] = i
	}
	s.uses = append(s.uses, shapeUse{c, i})
}

func conflictsIn(o *generate.Object) []conflict {
	var conflicts []conflict
	steps := o.History()
	trace(steps).walk("", func(path string, c *cell) {
		writes := where(c.writes, func(w write) bool { return steps[w.step].Cause.Kind == generate.ByPatch })
		for i := 1; i < len(writes); i++ {
			if earlier, later := steps[writes[i-1].step].Cause, steps[writes[i].step].Cause; earlier != later {
				conflicts = append(conflicts, conflict{causeOf(earlier), causeOf(later), path, writes[i].action == Restated})
			}
		}
	})
	return conflicts
}

// overlaps folds the conflicts of each sample by their pair of patches.
func (s *shapes) overlaps(conflicts [][]conflict) []*Overlap {
	all, byPair := []*Overlap{}, map[[2]string]*Overlap{}
	for _, use := range s.uses {
		for _, c := range conflicts[use.shape] {
			pair := [2]string{c.earlier.Name, c.later.Name}
			o := byPair[pair]
			if o == nil {
				o = &Overlap{Earlier: c.earlier, Later: c.later, SameValues: true}
				all, byPair[pair] = append(all, o), o
			}
			if !slices.Contains(o.Fields, c.field) {
				o.Fields = append(o.Fields, c.field)
			}
			o.SameValues = o.SameValues && c.sameValue
			o.add(use.cluster)
		}
	}
	return all
}
