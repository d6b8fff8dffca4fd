package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/kube"
)

// Member is a live generated object that a set owns or shares.
type Member struct {
	ID       object.ID
	Resource kube.Resource
	Live     *kube.Meta
	Record   *Record
}

// IsGenerated reports whether precast generated and applied a live object.
func IsGenerated(live *kube.Meta) bool {
	return live.Annotations[object.SourceAnnotation] != "" && ownership.HasManager(live, kube.FieldManager)
}

const shareLabelPrefix = object.KeyPrefix + "shared-"

// ShareLabel is the label by which this set uses a ConfigMap that another set owns. Its value is the record's ID.
func (r *Record) ShareLabel() string { return shareLabelPrefix + kube.Digest([]byte(r.Set)) }

// RecordOf returns the ID of the record by which a live object is in any shard of this set, or "".
func (r *Record) RecordOf(live *kube.Meta) string {
	if owner := live.Labels[PartOfLabel]; owner == r.ID || owner != "" && live.Annotations[SetAnnotation] == r.Set {
		return owner
	}
	return live.Labels[r.ShareLabel()]
}

// Contains reports whether a live object is a member of any shard of this set. The nil record stands for no set.
func (r *Record) Contains(live *kube.Meta) bool {
	return IsGenerated(live) && (r == nil && live.Labels[PartOfLabel] == "" || r != nil && r.RecordOf(live) != "")
}

// IsUsedByOthers reports whether another set owns or shares a live object. The nil record stands for no set.
func (r *Record) IsUsedByOthers(live *kube.Meta) bool {
	for key, value := range live.Labels {
		if key == PartOfLabel && (r == nil || value != r.RecordOf(live)) || strings.HasPrefix(key, shareLabelPrefix) && (r == nil || key != r.ShareLabel()) {
			return true
		}
	}
	return false
}

// IsOutdated reports whether the record was written under another shard count than the stream's.
func (r *Record) IsOutdated() bool { return r.Shard().Count != r.seal.Shard.Count }

// Siblings finds the set's other records, whatever shard count wrote them.
func (r *Record) Siblings(ctx context.Context, client *kube.Client) ([]*Record, error) {
	var found []*Record
	add := func(live *unstructured.Unstructured) {
		found = append(found, New(r.seal, live.GetName()))
		found[len(found)-1].Live = live.Object
	}
	err := client.List(ctx, kube.ConfigMaps, r.Name.Namespace, metav1.ListOptions{LabelSelector: seal.Label}, add)
	if apierrors.IsForbidden(err) {
		err = r.visitByName(ctx, client, add)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for the records of the set's other shards: %w", err)
	}
	found = slices.DeleteFunc(found, func(other *Record) bool { // A seal that another tool has applied is no record.
		return other.Name == r.Name || other.Live.Text("data", "set") != r.seal.Set || other.annotation(FormatAnnotation) == ""
	})
	for _, sibling := range found {
		err = errors.Join(err, sibling.check())
	}
	return found, err
}

// visitByName is for a user who may not list. It tries each index up to the highest count that a record mentions.
func (r *Record) visitByName(ctx context.Context, client *kube.Client, visit func(*unstructured.Unstructured)) error {
	for index, count := -1, max(1, r.seal.Shard.Count); index < count; index++ {
		candidate := seal.Seal{Set: r.seal.Set}
		if index >= 0 {
			candidate.Shard = fleet.Shard{Index: index, Count: count}
		}
		live, err := client.Get(ctx, kube.ConfigMaps, r.Name.Namespace, candidate.Name())
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		} else if live != nil {
			visit(live)
			count = max(count, (&Record{Live: live.Object}).Shard().Count)
		}
	}
	return nil
}

// ListMembers returns the members of some records of one set, in order, from the kinds and namespaces that those name.
func ListMembers(ctx context.Context, client *kube.Client, records ...*Record) ([]Member, error) {
	byKind, kinds := map[string][]*Record{}, sets.New[string]()
	for _, r := range records {
		for _, kind := range r.list(kindsAnnotation) {
			byKind[kind], kinds = append(byKind[kind], r), kinds.Insert(kind)
		}
	}
	var mutex sync.Mutex
	var members []Member
	err := kube.Try(sets.List(kinds), func(kind string) error {
		found, err := listKind(ctx, client, schema.ParseGroupKind(kind), byKind[kind])
		mutex.Lock()
		defer mutex.Unlock()
		members = append(members, found...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the set's members: %w", err)
	}
	slices.SortFunc(members, func(a, b Member) int { return object.Compare(a.ID, b.ID) })
	return slices.CompactFunc(members, func(a, b Member) bool { return a.ID == b.ID }), nil
}

func listKind(ctx context.Context, client *kube.Client, kind schema.GroupKind, records []*Record) (found []Member, err error) {
	resource, err := client.AnyVersion(ctx, kind.Group, kind.Kind)
	if errors.Is(err, kube.ErrNotServed) {
		return nil, nil // Its objects were deleted with its CRD.
	} else if err != nil {
		return nil, err
	}
	byID, namespaces, labels := map[string]*Record{}, sets.New(records[0].Name.Namespace), []string{PartOfLabel}
	for _, r := range records {
		byID[r.ID], namespaces = r, namespaces.Insert(r.list(namespacesAnnotation)...)
	}
	if resource == kube.ConfigMaps {
		labels = append(labels, records[0].ShareLabel())
	}
	for _, label := range labels {
		selector := label + " in (" + strings.Join(sets.List(sets.KeySet(byID)), ",") + ")"
		listed, err := listAnywhere(ctx, client, resource, sets.List(namespaces), metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, err
		}
		for _, live := range listed {
			if r := byID[records[0].RecordOf(&live)]; r != nil && IsGenerated(&live) && live.DeletionTimestamp == nil {
				found = append(found, Member{resource.ID(&live), resource, &live, r})
			}
		}
	}
	return found, nil
}

// listAnywhere lists in all namespaces at once, or for a user who may not, in each of those given.
func listAnywhere(ctx context.Context, client *kube.Client, resource kube.Resource, namespaces []string, opts metav1.ListOptions) (found []kube.Meta, _ error) {
	list, err := client.ListMetadata(ctx, resource, "", opts)
	if err == nil {
		return list.Items, nil
	} else if !apierrors.IsForbidden(err) || !resource.Namespaced {
		return nil, err
	}
	for _, namespace := range namespaces {
		if list, err = client.ListMetadata(ctx, resource, namespace, opts); err != nil {
			return nil, err
		}
		found = append(found, list.Items...)
	}
	return found, nil
}
