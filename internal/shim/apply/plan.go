package apply

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// passes lists, for each verb, what is done to a plan, in order.
var passes = map[Verb][]func(*ChangeSet){
	VerbApply: {
		(*ChangeSet).checkRecord, (*ChangeSet).decideAll, (*ChangeSet).findStale, (*ChangeSet).protect, (*ChangeSet).checkPolicies,
		(*ChangeSet).checkTruncation, (*ChangeSet).checkPrerequisites, (*ChangeSet).checkRights, (*ChangeSet).rehearse,
		(*ChangeSet).planRollout, (*ChangeSet).checkRefusals, (*ChangeSet).checkPruneLimit, (*ChangeSet).warnOfCleanups, (*ChangeSet).warnOfUnknownFields,
	},
	VerbStatus: {(*ChangeSet).decideAll, (*ChangeSet).planRollout},
	VerbDelete: {(*ChangeSet).checkRecord, (*ChangeSet).planDeletion, (*ChangeSet).protect, (*ChangeSet).checkRights, (*ChangeSet).checkRefusals},
	VerbDetach: {(*ChangeSet).planDetach},
}

// Plan decides what becomes of each object. It makes no request, and changes none of its arguments.
// It stops early if the run is refused, or if it has asked what the snapshot cannot answer yet.
func Plan(stream *Stream, snapshot *Snapshot, opts Options) *ChangeSet {
	c := &ChangeSet{Options: &opts, Snapshot: snapshot, Stream: stream, Open: OpenQueries{}, byID: make(map[object.ID]*Step, len(snapshot.Objects))}
	for _, o := range snapshot.Objects {
		c.byID[o.ID] = &Step{Located: o, Outcome: o.Problem}
		c.Steps = append(c.Steps, c.byID[o.ID])
	}
	for _, pass := range passes[opts.Verb] {
		if pass(c); c.Err != nil || len(c.Open) > 0 {
			break
		}
	}
	return c
}

func (c *ChangeSet) decideAll() {
	for _, s := range c.Steps {
		c.decide(s)
	}
	c.consult(func(p Policy) func(*ChangeSet) { return p.Skip })
}

func (c *ChangeSet) checkPolicies() { c.consult(func(p Policy) func(*ChangeSet) { return p.Check }) }

// claim returns the zero Outcome if this set may apply the object, and otherwise what becomes of it.
func (c comparer) claim(o *Located) Outcome {
	if o.Problem.Action != "" || o.Live == nil {
		return o.Problem
	}
	switch owner, set := o.Live.Labels[record.PartOfLabel], o.Live.Annotations[record.SetAnnotation]; {
	case o.Live.DeletionTimestamp != nil:
		return because(Skipped, "it is being deleted").with(report.Terminating)
	case owner == "" || c.TakeOver || c.Record != nil && (owner == c.Record.ID || set == c.Record.Set):
		return Outcome{}
	case c.sharing(o.ID, o.Source) == ByContent && c.Record != nil && set != "":
		return because(Unchanged, "shared with the set %s", set).with(report.Shared)
	case c.sharing(o.ID, o.Source) == FirstOwner:
		return because(Unchanged, "shared with the set %s", set)
	default:
		return because(Failed, "it belongs to the set %s; apply it there, or pass --take-over", cmp.Or(set, owner)).with(report.Refused)
	}
}

// decide gives a step its outcome from the object's Diff.
func (c *ChangeSet) decide(s *Step) {
	s.Outcome, s.Conflicts = comparer{c.Options, c.Snapshot}.claim(s.Located), slices.Clone(s.Diff.Conflicts)
	switch {
	case s.Reason == report.Shared && !s.Diff.SameData:
		s.Refuse("it belongs to the set %s, and has other data; apply that set to restore it, or pass --take-over", s.Live.Annotations[record.SetAnnotation])
	case s.Reason == report.Shared && s.Live.Labels[c.Record.ShareLabel()] != c.Record.ID && c.Verb == VerbApply && !c.isDiff():
		s.Action = Updated
	case s.Action != "":
	case s.Live == nil:
		s.Action = Created
	case s.Diff.Incompatible != "":
		s.Outcome = because(Conflicted, "%s", s.Diff.Incompatible)
	case s.Diff.Body == nil:
		s.Action = Unchanged
	case s.Diff.Preview == nil:
		s.Action = Updated
	default:
		c.decideUpdate(s, s.Diff.Preview)
	}
}

func (c *ChangeSet) decideUpdate(s *Step, p *Preview) {
	switch {
	case p.Immutable != "" && s.ByLabels && s.isCoManaged(s.Live):
		s.Fail("its %s differs, and the controller that also manages it breaks if it is deleted; let that controller create it again", p.Immutable)
	case p.Immutable != "" && !c.Replace && !c.ShowChanges:
		s.Fail("its %s differs, and is immutable; pass --replace to delete and create it", p.Immutable)
	case p.Immutable != "" && p.Err != nil:
		s.Fail("its replacement is invalid, so it stays: %v", p.Err)
	case p.Immutable != "":
		s.Outcome = because(Replaced, "its %s differs", p.Immutable)
	case p.Err != nil && !lacksRole(s.ID, p.Err) && (c.DryRun || kinds.RestartsPods(s.ID)):
		// Any other update is still tried: an earlier write of this run, to a quota or a webhook, may remove the cause.
		c.rejectDryRun(s, p.Err)
	case c.isDiff() && len(p.Changes) == 0 && p.Err == nil:
		s.Outcome = because(Unchanged, "apply would change only the ownership of its fields")
	case p.Restart != "":
		s.Action = Restarted
	default:
		s.Action = Updated
	}
}

func (o *Options) isDiff() bool { return o.DryRun && o.ShowChanges }

// isStray picks precast's fields that are under another entry of managedFields, where an apply could neither change nor remove them.
func (s *Step) isStray(entry metav1.ManagedFieldsEntry) bool {
	if entry.Manager == kube.FieldManager {
		return s.ReclaimsUpdates && entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
	}
	return entry.Manager != s.CoManager && ownership.IsPendingHandover(entry) // The first test spares parsing a whole fleet's entries.
}

func (s *Step) hasStrayFields() bool { return slices.ContainsFunc(s.Live.ManagedFields, s.isStray) }

// reclaims returns the steps whose stray fields must be taken back before they are applied.
func (c *ChangeSet) reclaims() []*Step {
	return Where(c.Steps, func(s *Step) bool {
		isLeftAlone := s.Action == Failed || s.Action == Skipped || s.Diff.Incompatible != ""
		return s.Live != nil && !isLeftAlone && (s.Diff.ClientSide || s.hasStrayFields())
	})
}

// warnOfCleanups tells what a dry run cannot show: the writes that precede an apply.
func (c *ChangeSet) warnOfCleanups() {
	if !c.DryRun {
		return
	}
	if count := len(Where(c.reclaims(), (*Step).hasStrayFields)); count > 0 {
		c.Warn("apply first takes back the fields that detach or run left on %s, which a dry run cannot: it may show too little, or a false conflict",
			finding.Plural(count, "object"))
	}
	for _, s := range Where(c.Steps, func(s *Step) bool { return s.Duplicate != nil }) {
		c.Warn("%s has a duplicate, %s, which apply removes", s.ID, s.Duplicate.Name)
	}
}
