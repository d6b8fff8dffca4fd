package explain

import (
	"cmp"
	"iter"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
)

// Coverage is which patches reach which clusters.
type Coverage struct {
	// Fleet is all the clusters that were looked at.
	Fleet ClusterSet `json:"fleet"`
	// Narrowed says that those are not all that there are.
	Narrowed bool `json:"narrowed,omitempty"`
	// Predicted says that an operator builds the agents.
	Predicted bool             `json:"predicted,omitempty"`
	Patches   []*PatchCoverage `json:"patches"`
	Overlaps  []*Overlap       `json:"overlaps"`

	operator string
}

// ClusterSet is a set of clusters, counted by provider and by namespace.
type ClusterSet struct {
	Clusters   []string       `json:"clusters,omitempty"`
	Providers  map[string]int `json:"providers,omitempty"`
	Namespaces map[string]int `json:"namespaces,omitempty"`
}

const noProvider = "none"

// add counts a cluster once, provided that its calls are consecutive.
func (s *ClusterSet) add(c *cluster) {
	if s.Clusters == nil {
		s.Providers, s.Namespaces = map[string]int{}, map[string]int{}
	} else if s.Clusters[len(s.Clusters)-1] == c.name {
		return
	}
	s.Clusters = append(s.Clusters, c.name)
	s.Providers[c.provider]++
	s.Namespaces[c.namespace]++
}

// PatchCoverage is the result of one patch across all clusters.
type PatchCoverage struct {
	Patch   Cause      `json:"patch"`
	Applied ClusterSet `json:"applied"`
	// Objects are those that it applies to and that are not generated for a cluster.
	Objects []string     `json:"objects,omitempty"`
	Hidden  *Ineffective `json:"hidden,omitempty"`
	Failed  *Ineffective `json:"failed,omitempty"`
	Voided  *Ineffective `json:"voided,omitempty"`
	// MatchesNothing is why the patch matches no object, judged by the object that comes nearest.
	MatchesNothing *generate.Reason `json:"matchesNothing,omitempty"`
	// Unread is why no agent reads the patch.
	Unread string `json:"unread,omitempty"`
}

// Ineffective is the clusters in which a patch matches to no effect, and the reason in the first of them.
type Ineffective struct {
	ClusterSet
	Reason string `json:"reason"`
}

func addIneffective(l *Ineffective, c *cluster, o generate.Outcome) *Ineffective {
	if l == nil {
		l = &Ineffective{Reason: o.Why().Message}
	}
	l.add(c)
	return l
}

type cluster struct {
	name, namespace, provider string
	objects                   []*generate.Object
}

func clustersOf(subjects []subject) []*cluster {
	byID := map[object.ID]*cluster{}
	var clusters []*cluster
	for _, s := range subjects {
		if s.generated == nil || s.generated.Outcomes == nil || !fleet.IsCluster(s.generated.Source.ID) {
			continue
		}
		source := s.generated.Source
		if byID[source.ID] == nil {
			byID[source.ID] = &cluster{name: source.String(), namespace: source.Namespace, provider: providerOf(s.generated)}
			clusters = append(clusters, byID[source.ID])
		}
		byID[source.ID].objects = append(byID[source.ID].objects, s.generated)
	}
	slices.SortFunc(clusters, func(a, b *cluster) int { return cmp.Compare(a.name, b.name) })
	return clusters
}

func providerOf(o *generate.Object) string {
	for op := range registry.Operators {
		if op.Name == o.Operator {
			return cmp.Or(op.Provider(o.Source), noProvider)
		}
	}
	return noProvider
}

func patchesOf(result *render.Result) []generate.Patch {
	var all []generate.Patch
	for _, list := range result.Patches {
		all = append(all, list()...)
	}
	return all
}

// tally gathers the outcomes of one patch.
type tally struct {
	PatchCoverage
	read, matched bool
	// nearest is the outcome of the object that comes nearest to matching.
	nearest *generate.Outcome
}

func (t *tally) add(c *cluster, o generate.Outcome) {
	t.read, t.matched = true, t.matched || o.Fate != generate.Unmatched
	switch o.Fate {
	case generate.Applied:
		t.Applied.add(c)
	case generate.Hidden:
		t.Hidden = addIneffective(t.Hidden, c, o)
	case generate.Failed:
		t.Failed = addIneffective(t.Failed, c, o)
	case generate.Voided:
		t.Voided = addIneffective(t.Voided, c, o)
	case generate.Unmatched:
		if t.nearest == nil || o.Nearness > t.nearest.Nearness {
			t.nearest = new(o)
		}
	}
}

func coverageOf(result *render.Result, subjects []subject, narrowed bool) *Coverage {
	coverage := &Coverage{Narrowed: narrowed, Patches: []*PatchCoverage{}}
	patches, tallies := patchesOf(result), map[string]*tally{}
	for _, p := range patches {
		tallies[p.Cause.Name] = &tally{PatchCoverage: PatchCoverage{Patch: causeOf(p.Cause)}}
	}
	var shapes shapes
	for c, ofObjects := range outcomesOf(clustersOf(subjects)) {
		coverage.Fleet.add(c)
		for i, o := range c.objects {
			outcomes := ofObjects[i]
			for _, outcome := range outcomes {
				tallies[outcome.Cause.Name].add(c, outcome)
			}
			shapes.add(c, o, outcomes)
			if o.Predicted {
				coverage.Predicted, coverage.operator = true, o.Operator
			}
		}
	}
	tallyOtherObjects(subjects, tallies, &shapes)
	for _, p := range patches {
		t := tallies[p.Cause.Name]
		if !t.read {
			t.Unread = whyUnread(p)
		} else if !t.matched {
			t.MatchesNothing = new(t.nearest.Why())
		}
		if t.read || !narrowed {
			coverage.Patches = append(coverage.Patches, &t.PatchCoverage)
		}
	}
	coverage.Overlaps = shapes.overlaps(parallel.Map(shapes.samples, conflictsIn))
	return coverage
}

// outcomesOf yields each cluster with the outcomes of each of its objects. It works on all cores, and holds those of only a few clusters.
func outcomesOf(clusters []*cluster) iter.Seq2[*cluster, [][]generate.Outcome] {
	return func(yield func(*cluster, [][]generate.Outcome) bool) {
		for some := range slices.Chunk(clusters, 128) {
			for i, outcomes := range parallel.Map(some, (*cluster).outcomes) {
				if !yield(some[i], outcomes) {
					return
				}
			}
		}
	}
}

func (c *cluster) outcomes() (all [][]generate.Outcome) {
	for _, o := range c.objects {
		all = append(all, o.Outcomes())
	}
	return all
}

// tallyOtherObjects adds the objects that are not generated for a cluster. Where a report names a cluster, it names their source.
func tallyOtherObjects(subjects []subject, tallies map[string]*tally, shapes *shapes) {
	others := where(subjects, func(s subject) bool {
		return s.generated != nil && s.generated.Outcomes != nil && !fleet.IsCluster(s.generated.Source.ID)
	})
	slices.SortStableFunc(others, func(a, b subject) int { return object.Compare(a.generated.Source.ID, b.generated.Source.ID) })
	for _, s := range others {
		source := &cluster{name: s.generated.Source.String(), namespace: s.generated.Source.Namespace, provider: noProvider}
		outcomes := s.outcomes()
		for _, outcome := range outcomes {
			if t := tallies[outcome.Cause.Name]; outcome.Fate == generate.Applied {
				t.read, t.matched, t.Objects = true, true, append(t.Objects, s.String())
			} else {
				t.add(source, outcome)
			}
		}
		shapes.add(source, s.generated, outcomes)
	}
}

func whyUnread(p generate.Patch) string {
	switch {
	case p.Invalid:
		return "it is not a valid patch"
	case p.Cause.Place.Object.Kind != "ConfigMap":
		return "no object is generated"
	case p.Unreferenced:
		return "no setting names its ConfigMap, nor does the annotation of a cluster with that agent"
	}
	return "no cluster has the agent that its ConfigMap is for"
}
