package apply

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
)

// findStale plans to prune the members that have left the stream, and what the policies add.
func (c *ChangeSet) findStale() {
	if c.SiblingsForbidden != nil {
		c.Warn("what left the set while it belonged to another shard is not pruned: %v", c.SiblingsForbidden)
	}
	seen := map[object.ID]bool{}
	for _, s := range c.Steps {
		for _, live := range s.Matches {
			seen[s.Resource.ID(live)] = true
		}
	}
	add := func(r *Removal) {
		if c.Step(r.ID) == nil && !seen[r.ID] {
			seen[r.ID], c.Removals = true, append(c.Removals, r)
		}
	}
	for _, m := range c.Members {
		isOurs := c.answersFor(m)
		if !isOurs && m.Record != c.Record {
			continue
		}
		if c.prunable++; c.Step(m.ID) == nil && !c.Stream.rest[m.ID] {
			r := NewRemoval(m.Resource, m.Live)
			if add(r); !isOurs {
				r.Keep("it moves to shard %s; apply that one", c.shardOf(r.Source))
			}
		}
	}
	for _, policy := range Where(c.Policies, func(p Policy) bool { return p.Stale != nil }) {
		for _, r := range policy.Stale(c) {
			add(r)
		}
	}
	slices.SortFunc(c.Removals, inReverseOrder)
}

func inReverseOrder(a, b *Removal) int { return object.Compare(b.ID, a.ID) }

// shardOf returns the shard whose stream holds what is generated for a source.
func (c *ChangeSet) shardOf(source string) fleet.Shard {
	cluster, _ := fleet.ParseCluster(source) // Any other source is in shard 0.
	return c.Stream.Seal.Shard.Of(cluster)
}

// answersFor reports whether this shard's stream would hold a member if it were still wanted. A change of the shard count
// leaves members in the wrong record, so each shard looks at all records and prunes its own share. None has to wait for another.
func (c *ChangeSet) answersFor(m record.Member) bool {
	own, source := c.Stream.Seal.Shard, m.Live.Annotations[object.SourceAnnotation]
	if c.sharing(m.ID, source) != ByContent {
		return c.shardOf(source) == own
	}
	holder := m.Record.Shard() // No stream will ask for the names of a shard that is gone.
	return own.IsWhole() || holder.IsWhole() || holder.Index >= own.Count || holder.Index == own.Index
}

// renamedMembers returns the members that another shard count applied, under other names, in place of the stream's.
func (c *ChangeSet) renamedMembers() []record.Member {
	return Where(c.Members, func(m record.Member) bool {
		return c.Step(m.ID) == nil && c.sharing(m.ID, m.Live.Annotations[object.SourceAnnotation]) == ByContent && m.Record.IsOutdated() && c.answersFor(m)
	})
}

// planDeletion turns the steps that may be deleted into removals.
func (c *ChangeSet) planDeletion() {
	c.Steps = Where(c.Steps, func(s *Step) bool {
		switch {
		case s.Action != "":
		case s.Source == "":
			s.Skip("it is an input, and only generated objects are deleted")
		case s.Live == nil:
			s.Outcome = because(Unchanged, "it is gone already")
		case s.Live.DeletionTimestamp != nil:
			s.Outcome = because(Unchanged, "it is being deleted already")
		case c.isOfAnotherSet(s):
			s.Refuse("it belongs to the set %s; delete it with that set's stream", s.Live.Annotations[record.SetAnnotation])
		case !c.Record.Contains(s.Live):
			s.Keep("precast has not applied it for this set")
		default:
			c.Removals = append(c.Removals, NewRemoval(s.Resource, s.Live))
		}
		return s.Action != ""
	})
	for _, m := range c.renamedMembers() {
		c.Removals = append(c.Removals, NewRemoval(m.Resource, m.Live))
	}
	for _, r := range c.Removals {
		r.Action = Deleted
	}
	slices.SortFunc(c.Removals, inReverseOrder)
}

// isOfAnotherSet is false for a sibling shard's object, and for what sets may share.
func (c *ChangeSet) isOfAnotherSet(s *Step) bool {
	set, sharing := s.Live.Annotations[record.SetAnnotation], c.sharing(s.ID, s.Source)
	return set != "" && sharing != FirstOwner && (c.Record == nil || set != c.Record.Set && sharing != ByContent)
}

// protect keeps what must not be deleted.
func (c *ChangeSet) protect() {
	for _, r := range c.Deletions() {
		cluster, _ := fleet.ParseCluster(r.Source)
		switch {
		case r.Live.Annotations[object.KeepAnnotation] == "true":
			r.Keep("it is annotated %s", object.KeepAnnotation)
		case r.Is("", "Namespace"):
			r.Keep("a Namespace is never deleted")
		case c.Spare != nil && c.Spare(r.Source):
			r.Keep("its input is invalid")
		case c.sharing(r.ID, r.Source) == ByContent && c.Record.IsUsedByOthers(r.Live):
			r.Outcome = keptForOtherSets
		case r.Is("", "Secret") && c.holdsData(r.ID):
			r.Keep("the Secret holds data")
		case r.Traits.Retention != generate.WithCluster:
		case r.Traits.Target != "":
			r.Keep("it stays for as long as the cluster that it is in")
		case c.Cluster(cluster) != nil: // A lost input file must not take away what a live cluster still needs.
			r.Outcome = because(Kept, "%s still exists; delete the cluster, or detach this object", cluster).with(report.ClusterExists)
		}
	}
	c.consult(func(p Policy) func(*ChangeSet) { return p.Protect })
}

var keptForOtherSets = because(Kept, "another set uses it too").with(report.Shared)

func (c *ChangeSet) holdsData(secret object.ID) bool {
	found, forbidden := Ask(c, Fetch{ID: secret})
	c.Abort(forbidden)
	return len(found) > 0 && !ownership.IsEmpty(found[0]["data"])
}

// Without MaxPrune, a run deletes at most mostPrunes objects, and more than fewPrunes only up to a share of the set.
const (
	mostPrunes       = 100
	fewPrunes        = 10
	mostPrunePercent = 20
)

func (c *ChangeSet) checkPruneLimit() {
	count := len(c.Deletions())
	exceeded := count > mostPrunes || count > fewPrunes && count*100 > mostPrunePercent*c.prunable
	if c.MaxPrune != nil {
		exceeded = count > *c.MaxPrune
	}
	if !exceeded || !c.Prune {
		return
	}
	problem := fmt.Sprintf("this run would delete %s of the set's %d; if that is meant, pass --max-prune %d", finding.Plural(count, "object"), c.prunable, count)
	switch {
	case c.ShowChanges:
	case c.Isolate:
		for _, r := range c.Deletions() {
			r.Outcome = because(Kept, "too many would be deleted").with(report.OverPruneLimit)
		}
	default:
		c.Abort(fmt.Errorf("%s; nothing was written", problem))
		return
	}
	c.Warn("%s", problem)
}
