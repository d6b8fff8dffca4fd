package apply

import (
	"errors"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// BatchKey is the annotation in which an object of Options.Annotate keeps its last batch. Annotate.Live must have it.
const BatchKey = batchLabel

// ErrSuperseded ends a run whose caller has a newer stream.
var ErrSuperseded = errors.New("the inputs changed during a wait")

// UnitOf returns the key of the objects that can be planned without any others: a cluster and what is generated for it,
// or one object that is named after its content. All else is one unit, with the zero key.
func (o *Options) UnitOf(id object.ID, source string) object.ID {
	if cluster, isCluster := fleet.ParseCluster(source); isCluster {
		return cluster
	} else if fleet.IsCluster(id) || o.sharing(id, source) == ByContent {
		return id
	}
	return object.ID{}
}

// Part returns some items of a resolved stream, for a caller that knows the rest to be applied.
// rest has the live IDs of those, which are then not pruned. Every other member is judged as for the whole stream.
func (s *Stream) Part(include func(*Item) bool, rest map[object.ID]bool) *Stream {
	part := *s
	part.Items, part.isPart, part.rest = Where(s.Items, include), true, rest
	for i, item := range part.Items {
		part.Items[i] = new(*item)
		part.Items[i].AmongFew = len(part.Items) <= mostGets
	}
	return &part
}

// IsSmallPart reports whether the plan is for so few objects of a larger fleet that listing all of a kind would be wasteful.
func (c *ChangeSet) IsSmallPart() bool {
	return c.Stream.isPart && len(c.Steps)+len(c.Removals) <= mostGets
}

// clusterOfPart reads one cluster for a small part of a stream. It lists, since that needs no other right than reading them all.
func (c *ChangeSet) clusterOfPart(id object.ID) (live *kube.Meta, isRead bool) {
	if !c.IsSmallPart() {
		return nil, false
	}
	found, forbidden := Ask(c, Find{ID: object.ID{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace}, Fields: "metadata.name=" + id.Name})
	return found.One(), forbidden == nil
}
