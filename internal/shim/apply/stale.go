package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/kube"
)

// stale is a live object that precast generated and no longer wants.
type stale struct {
	id       object.ID
	resource kube.Resource
	live     *metav1.PartialObjectMetadata

	action        Action
	message       string
	refused, done bool
	// unshares says that the object is an override that leaves this set, and is kept for others.
	unshares bool
}

func newStale(resource kube.Resource, live *metav1.PartialObjectMetadata, action Action) *stale {
	id := object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: live.Namespace, Name: live.Name}
	return &stale{id: id, resource: resource, live: live, action: action}
}

func (s *stale) source() string { return s.live.Annotations[object.SourceAnnotation] }

func (s *stale) traits() generate.Traits {
	return generate.TraitsOf(func(key string) string { return s.live.Labels[key] }, func(key string) string { return s.live.Annotations[key] })
}

// goes is false for an object that stays, though precast may let go of it.
func (s *stale) goes() bool    { return s.action.IsWrite() && s.action != Detached }
func (s *stale) changes() bool { return s.action.IsWrite() || s.unshares }

func (s *stale) result(dryRun bool) Result {
	if s.action.IsWrite() && !s.done && !dryRun {
		return Result{Object: s.id, Source: s.source(), Traits: s.traits(), Action: Kept, Message: "the run stopped before it"}
	}
	return Result{Object: s.id, Source: s.source(), Traits: s.traits(), Action: s.action, Message: s.message}
}

// findStale finds the members that left the stream, and the RBAC of a scope that an install has left.
func (r *run) findStale(ctx context.Context) error {
	if r.Prune {
		if err := r.readMembers(ctx); err != nil {
			return err
		}
	}
	found := r.pruneCandidates()
	r.shardSize = len(found)
	otherScope, err := r.otherScopeRBAC(ctx)
	if err != nil {
		return err
	}
	wanted, wantedAgents := map[object.ID]bool{}, map[sveltos.Identity]bool{}
	for _, s := range r.steps {
		if wanted[s.id] = true; s.Agent != nil {
			wantedAgents[*s.Agent] = true
		}
	}
	for _, s := range append(found, otherScope...) {
		// An agent in another namespace is no twin, but it is protected like any other.
		if identity, isAgent := identityOf(s.live); !wanted[s.id] && (!isAgent || !wantedAgents[identity] || r.agents[s.id.Namespace] == nil) {
			wanted[s.id], r.stale = true, append(r.stale, s)
		}
	}
	slices.SortFunc(r.stale, func(a, b *stale) int { return object.Compare(b.id, a.id) })
	return r.protect(ctx, r.stale, true)
}

// pruneCandidates returns the members that the stream decides, and as kept those that leave this record for another shard's.
func (r *run) pruneCandidates() []*stale {
	var candidates []*stale
	for _, m := range r.members {
		switch own := r.stream.Seal.Shard; {
		case decides(own, m):
		case m.record == r.record.name:
			m.action, m.message = Kept, "it moves to shard "+homeOf(own, m.source()).String()+"; apply that one"
		default:
			continue
		}
		candidates = append(candidates, m.stale)
	}
	return candidates
}
