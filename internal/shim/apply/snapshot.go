package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/kube"
)

// Snapshot is all that a run has read. A fleet's objects would not fit in memory, so it holds their metadata and how they differ.
type Snapshot struct {
	// Objects has one entry for each item of the stream.
	Objects []*Located
	// Record is nil for a stream without a seal.
	Record *record.Record
	// Siblings are the set's other records, and Members those of all its records. They are read only to remove something.
	Siblings []*record.Record
	Members  []record.Member
	// SiblingsForbidden says why Members has only those of Record.
	SiblingsForbidden error
	// Answers has the answer to each Query that the plan has asked.
	Answers map[any]Answer
	// Fields parses the objects' managedFields.
	Fields ownership.Cache
}

// Located is an object of a stream, under the name that it has in the cluster, and what the cluster has of it.
type Located struct {
	*Item
	// Live is nil if there is no such object.
	Live *kube.Meta
	// Problem is the outcome of an object that could not be read or told apart from others.
	Problem Outcome
	Diff    Diff

	// CoManager is the field manager of a controller that builds this object too.
	CoManager string
	// ByLabels says that a policy finds the object by its labels. The fields below are for such an object alone.
	ByLabels bool
	// Matches are all live objects with those labels, as of the resourceVersion ListedAt.
	Matches  []*kube.Meta
	ListedAt string
	// Duplicate is the match that precast created beside the CoManager's, and must delete.
	Duplicate *kube.Meta
	// NameLabel is the key of a label whose value repeats the object's name.
	NameLabel string
}

// Adopt takes a live object as this one, under its name.
func (o *Located) Adopt(live *kube.Meta) {
	renamed := *o.Item
	renamed.Name = live.Name
	o.Item, o.Live = &renamed, live
}

func (o *Located) isCoManaged(live *kube.Meta) bool {
	return o.CoManager != "" && live != nil && ownership.HasManager(live, o.CoManager)
}

// Locate finds each object of a stream in the cluster by its name, and changes nothing.
func Locate(ctx context.Context, client *kube.Client, stream *Stream) (located []Located, err error) {
	if stream, err = stream.Resolve(ctx, client); err != nil {
		return nil, err
	}
	objects := unlocated(stream)
	if err := locate(ctx, client, objects, nil); err != nil {
		return nil, err
	}
	for _, o := range objects {
		if located = append(located, *o); o.Problem.Action != "" {
			return nil, fmt.Errorf("%s: %s", o.ID, o.Problem.Message)
		}
	}
	return located, nil
}

func unlocated(stream *Stream) []*Located {
	objects := make([]*Located, len(stream.Items))
	for i, item := range stream.Items {
		objects[i] = &Located{Item: item}
	}
	return objects
}

func takeSnapshot(ctx context.Context, client *kube.Client, stream *Stream, opts Options) (*Snapshot, error) {
	s := &Snapshot{Objects: unlocated(stream), Answers: map[any]Answer{}}
	if stream.Seal != nil {
		if err := s.readRecord(ctx, client, stream, opts); err != nil {
			return nil, err
		}
	}
	if err := locate(ctx, client, s.Objects, opts.Policies); err != nil {
		return nil, err
	}
	if !opts.Verb.removes() {
		if err := (comparer{&opts, s}).compareAll(ctx, client, s.Objects); err != nil {
			return nil, err
		}
	}
	if s.Record != nil && (opts.Prune || opts.Verb.removes()) {
		return s, s.readMembers(ctx, client, opts)
	}
	return s, nil
}

// removes reports whether the stream names what is to leave the set.
func (v Verb) removes() bool { return v == VerbDelete || v == VerbDetach }

// readRecord waits until no other run holds the set, unless this one writes nothing.
func (s *Snapshot) readRecord(ctx context.Context, client *kube.Client, stream *Stream, opts Options) error {
	s.Record = record.New(stream.Seal, stream.Seal.Name())
	if err := s.Record.Read(ctx, client); err != nil {
		return err
	}
	// The set fleet-0 and the first shard of the set fleet would share a record, and prune each other.
	if other := s.Record.Live.Text("data", "set"); other != "" && other != stream.Seal.Set && !opts.TakeOver {
		return fmt.Errorf("%s is the record of the set %s: give spec.set another name, or pass --take-over", s.Record.Name, other)
	} else if opts.DryRun || opts.Verb == VerbStatus {
		return nil
	}
	return s.Record.AwaitUnlocked(ctx, client, opts.Timeout, func() { opts.counter("waiting for another run on this set", 1)() })
}

func (s *Snapshot) readMembers(ctx context.Context, client *kube.Client, opts Options) (err error) {
	if s.Siblings, err = s.Record.Siblings(ctx, client); err != nil {
		return err
	}
	s.Members, err = record.ListMembers(ctx, client, append([]*record.Record{s.Record}, s.Siblings...)...)
	if apierrors.IsForbidden(err) && len(s.Siblings) > 0 && !opts.Verb.removes() {
		s.SiblingsForbidden = err
		s.Members, err = record.ListMembers(ctx, client, s.Record)
	}
	return err
}

// locate reads the metadata of each object, which is enough to tell that nothing has changed.
func locate(ctx context.Context, client *kube.Client, objects []*Located, policies []Policy) error {
	objects = Where(objects, (*Located).isServed)
	for _, policy := range policies {
		if policy.Locate != nil {
			if err := policy.Locate(ctx, client, objects); err != nil {
				return err
			}
		}
	}
	get := func(o *Located) (err error) {
		o.Live, err = client.GetMetadata(ctx, o.Resource, o.Namespace, o.Name)
		return o.noteForbidden(err)
	}
	singles, groups := splitByRequest(Where(objects, func(o *Located) bool { return !o.ByLabels }))
	err := kube.Try(groups, func(g group) error {
		list, err := client.ListMetadata(ctx, g.resource, g.namespace, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return kube.Try(slices.Collect(maps.Values(g.byName)), get)
		} else if err != nil {
			return whileReading(g.resource.Resource, err)
		}
		for i := range list.Items {
			if o := g.byName[list.Items[i].Name]; o != nil {
				o.Live = &list.Items[i]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return kube.Try(singles, get)
}

// noteForbidden keeps a missing right with its object, so that one run names them all.
func (o *Located) noteForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		o.Problem.Refuse("%v", err)
		return nil
	}
	return whileReading(o.ID, err)
}

// mostGets is how many objects of one kind and namespace are read one by one, which needs no right to list.
const mostGets = 20

type collection struct {
	resource  kube.Resource
	namespace string
}

type group struct {
	collection
	byName map[string]*Located
}

// splitByRequest returns the objects to read one by one, and the groups that are worth a list.
func splitByRequest(objects []*Located) (singles []*Located, groups []group) {
	all := map[collection]map[string]*Located{}
	for _, o := range objects {
		key := collection{o.Resource, o.Namespace}
		if all[key] == nil {
			all[key] = map[string]*Located{}
		}
		all[key][o.Name] = o
	}
	for key, byName := range all {
		if len(byName) > mostGets {
			groups = append(groups, group{key, byName})
		} else {
			singles = slices.AppendSeq(singles, maps.Values(byName))
		}
	}
	return singles, groups
}

// visitLive calls visit, in parallel, with each whole live object, or with nil if it is gone. Only a few hundred are in memory at a time.
func visitLive(ctx context.Context, client *kube.Client, objects []*Located, visit func(*Located, *unstructured.Unstructured)) error {
	singles, groups := splitByRequest(objects)
	for _, g := range groups {
		var pending []func()
		flush := func() {
			kube.Each(pending, func(call func()) { call() })
			pending = nil
		}
		err := client.List(ctx, g.resource, g.namespace, metav1.ListOptions{}, func(live *unstructured.Unstructured) {
			if o := g.byName[live.GetName()]; o != nil {
				delete(g.byName, o.Name)
				if pending = append(pending, func() { visit(o, live) }); len(pending) == 8*kube.Parallelism {
					flush()
				}
			}
		})
		// A slow visit can outlast the list's continue token.
		if flush(); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsResourceExpired(err) {
			return whileReading(g.resource.Resource, err)
		}
		singles = slices.AppendSeq(singles, maps.Values(g.byName))
	}
	return kube.Try(singles, func(o *Located) error {
		live, err := client.Get(ctx, o.Resource, o.Namespace, o.Name)
		if err == nil {
			visit(o, live)
		}
		return o.noteForbidden(err)
	})
}
