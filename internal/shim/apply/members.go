package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// member is a live generated object of a set, or an override that the set shares with another.
type member struct {
	*stale
	// record is the one that it belongs to, and holder the shard that last wrote that.
	record object.ID
	holder fleet.Shard
}

func isGenerated(live metav1.Object) bool {
	return live.GetAnnotations()[object.SourceAnnotation] != "" && isOurs(live)
}

// recordOf returns the ID of the record by which a live object is in this set, or "".
func (rec *record) recordOf(live metav1.Object) string {
	if owner := live.GetLabels()[partOfLabel]; owner == rec.id || owner != "" && live.GetAnnotations()[setAnnotation] == rec.set {
		return owner
	}
	return live.GetLabels()[rec.shareLabel()]
}

// isInSet reports whether precast generated and applied a live object for any shard of the stream's set, or like the stream for none.
func (r *run) isInSet(live metav1.Object) bool {
	if r.record == nil {
		return isGenerated(live) && live.GetLabels()[partOfLabel] == ""
	}
	return isGenerated(live) && r.record.recordOf(live) != ""
}

// readMembers lists the members of all the set's shards.
func (r *run) readMembers(ctx context.Context) (err error) {
	if err := r.readSiblings(ctx); err != nil {
		return err
	}
	r.members, err = r.membersOf(ctx, append([]*record{r.record}, r.siblings...)...)
	if apierrors.IsForbidden(err) && len(r.siblings) > 0 && !r.deleting {
		r.warn("what left the set while it belonged to another shard is not pruned: " + err.Error())
		r.members, err = r.membersOf(ctx, r.record)
	}
	return err
}

// membersLeft returns the members of one record that this run has not removed from it.
func (r *run) membersLeft(rec *record) []member {
	return where(r.members, func(m member) bool { return m.record == rec.name && !r.departed[m.id] })
}

// membersOf lists the members of some records of the set, in the kinds and namespaces that those name.
func (r *run) membersOf(ctx context.Context, records ...*record) ([]member, error) {
	byID, kinds := map[string]*record{}, []string{}
	for _, rec := range records {
		byID[rec.id], kinds = rec, append(kinds, rec.list(kindsAnnotation)...)
	}
	slices.Sort(kinds)
	var mutex sync.Mutex
	var members []member
	err := kube.Try(slices.Compact(kinds), func(kind string) error {
		listed, err := r.listKind(ctx, kind, where(records, func(rec *record) bool { return slices.Contains(rec.list(kindsAnnotation), kind) }))
		mutex.Lock()
		defer mutex.Unlock()
		for _, s := range listed {
			if rec := byID[r.record.recordOf(s.live)]; rec != nil && isGenerated(s.live) && s.live.DeletionTimestamp == nil {
				members = append(members, member{s, rec.name, rec.shard()})
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the set's members: %w", err)
	}
	slices.SortFunc(members, func(a, b member) int { return object.Compare(a.id, b.id) })
	return slices.CompactFunc(members, func(a, b member) bool { return a.id == b.id }), nil
}

// listKind returns the objects of one kind that are labelled for one of the records.
func (r *run) listKind(ctx context.Context, text string, records []*record) ([]*stale, error) {
	kind := schema.ParseGroupKind(text)
	resource, err := r.client.AnyVersion(ctx, kind.Group, kind.Kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil // Its objects went with its CRD.
	} else if err != nil {
		return nil, err
	}
	ids, namespaces, labels := []string{}, []string{r.record.name.Namespace}, []string{partOfLabel}
	for _, rec := range records {
		ids, namespaces = append(ids, rec.id), append(namespaces, rec.list(namespacesAnnotation)...)
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	if resource == kube.ConfigMaps {
		labels = append(labels, r.record.shareLabel())
	}
	var found []*stale
	for _, label := range labels {
		listed, err := r.listAnywhere(ctx, resource, namespaces, label+" in ("+strings.Join(ids, ",")+")")
		if err != nil {
			return nil, err
		}
		for i := range listed {
			found = append(found, newStale(resource, &listed[i], Pruned))
		}
	}
	return found, nil
}

// listAnywhere lists in all namespaces at once, or for a user who may not, in each of those given.
func (r *run) listAnywhere(ctx context.Context, resource kube.Resource, namespaces []string, selector string) ([]metav1.PartialObjectMetadata, error) {
	opts := metav1.ListOptions{LabelSelector: selector}
	list, err := r.client.ListMetadata(ctx, resource, "", opts)
	if err == nil {
		return list.Items, nil
	} else if !apierrors.IsForbidden(err) || !resource.Namespaced {
		return nil, err
	}
	var found []metav1.PartialObjectMetadata
	for _, namespace := range namespaces {
		if list, err = r.client.ListMetadata(ctx, resource, namespace, opts); err != nil {
			return nil, err
		}
		found = append(found, list.Items...)
	}
	return found, nil
}
