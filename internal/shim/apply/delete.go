package apply

import (
	"context"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// Delete removes the stream's generated objects, under prune's protections. Inputs stay: they are the user's.
func Delete(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Report, error) {
	opts.Prune, opts.Wait = false, false
	return planAndWrite(ctx, client, stream, opts, (*run).planDeletion, (*run).prune)
}

func (r *run) planDeletion(ctx context.Context) error {
	r.deleting = true
	if err := r.survey(ctx); err != nil {
		return err
	}
	confined := map[string]*step{}
	for _, s := range where(r.steps, func(s *step) bool { return s.Source == "" && s.Live != nil && s.isConfined() }) {
		if s.Live.Annotations[scope.Annotation] != "" {
			confined[Owner(schemas.KindControllerScope+"/"+s.id.Namespace)] = s
		}
	}
	r.steps = where(r.steps, func(s *step) bool {
		switch {
		case s.action != "":
		case s.Source == "":
			s.set(Skipped, "it is an input, and only generated objects are deleted")
		case s.Live == nil:
			s.set(Unchanged, "it is gone already")
		case s.Live.DeletionTimestamp != nil:
			s.set(Unchanged, "it is being deleted already")
		case r.isOfAnotherSet(s):
			s.refuse("it belongs to the set %s; delete it with that set's stream", s.Live.Annotations[setAnnotation])
		case !r.isInSet(s.Live):
			s.set(Kept, "precast has not applied it for this set")
		case strings.HasPrefix(s.Source, schemas.KindControllerScope+"/") && confined[Owner(s.Source)] != nil:
			s.set(Kept, "%s stays, and has no other rights; apply without the ControllerScope first", confined[Owner(s.Source)].id)
		default:
			r.stale = append(r.stale, newStale(s.Resource, s.Live, Deleted))
			return false
		}
		return true
	})
	renamed, err := r.renamedOverrides(ctx)
	if err != nil {
		return err
	}
	for _, s := range renamed {
		r.stale = append(r.stale, newStale(s.resource, s.live, Deleted))
	}
	slices.SortFunc(r.stale, func(a, b *stale) int { return object.Compare(b.id, a.id) })
	if err := r.protect(ctx, r.stale, false); err != nil {
		return err
	}
	if err := r.checkRights(ctx); err != nil {
		return err
	}
	return r.checkRefusals()
}

// isOfAnotherSet is false for what is shared: a sibling shard's object, an aggregate role, or an override of two sets.
func (r *run) isOfAnotherSet(s *step) bool {
	set := s.Live.Annotations[setAnnotation]
	return set != "" && (r.record == nil || set != r.record.set && !s.isOverride()) && !isAggregateRole(s.id)
}

// renamedOverrides lists the set, and returns the overrides that another shard count applied in place of the stream's.
func (r *run) renamedOverrides(ctx context.Context) ([]*stale, error) {
	if r.record == nil {
		return nil, nil
	}
	if err := r.readMembers(ctx); err != nil {
		return nil, err
	}
	inStream := map[object.ID]bool{}
	for _, item := range r.stream.Items {
		inStream[item.ID] = true
	}
	var renamed []*stale
	for _, m := range r.members {
		if !inStream[m.id] && isRenamedOverride(r.stream.Seal.Shard, m) {
			renamed = append(renamed, m.stale)
		}
	}
	return renamed, nil
}
