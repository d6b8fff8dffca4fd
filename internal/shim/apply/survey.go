package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/shim/kube"
)

// Locate finds each object of a stream in the cluster, and changes nothing.
func Locate(ctx context.Context, client *kube.Client, stream *Stream) ([]Located, error) {
	r := newRun(ctx, client, stream, Options{})
	if err := r.survey(ctx); err != nil {
		return nil, err
	}
	located := make([]Located, len(r.steps))
	for i, s := range r.steps {
		if s.action == Failed {
			return nil, fmt.Errorf("%s: %s", s.id, s.message)
		}
		located[i] = s.Located
	}
	return located, nil
}

// survey makes a step for each object, with its live metadata. That is enough to tell that nothing has changed.
func (r *run) survey(ctx context.Context) error {
	resources := map[[2]string]kube.Resource{}
	for _, item := range r.stream.Items {
		key := [2]string{item.APIVersion, item.Kind}
		if _, known := resources[key]; !known {
			resource, err := r.client.Resource(ctx, item.APIVersion, item.Kind)
			if err != nil && !errors.Is(err, kube.ErrNotServed) {
				return fmt.Errorf("asking the cluster about %w", err)
			}
			resources[key] = resource
		}
		s := &step{Located: Located{Item: item}, id: item.ID}
		r.place(s, resources[key])
		r.steps = append(r.steps, s)
	}
	if err := r.locateAgents(ctx); err != nil {
		return err
	}
	return r.readMetadata(ctx, where(r.steps, func(s *step) bool { return s.isServed() && s.Agent == nil }))
}

func (r *run) place(s *step, resource kube.Resource) {
	switch s.Resource = resource; {
	case !s.isServed():
	case !resource.Namespaced:
		s.id.Namespace = ""
	case s.id.Namespace == "":
		s.id.Namespace = r.stream.namespace
	}
}

// mostGets is how many objects of one kind and namespace are read one by one, which needs no right to list.
const mostGets = 20

// splitByRequest returns the steps to read one by one, and the groups that are worth a list.
func splitByRequest(steps []*step) (singles []*step, groups [][]*step) {
	type collection struct {
		resource  kube.Resource
		namespace string
	}
	collections := map[collection][]*step{}
	for _, s := range steps {
		key := collection{s.Resource, s.id.Namespace}
		collections[key] = append(collections[key], s)
	}
	for group := range maps.Values(collections) {
		if len(group) > mostGets {
			groups = append(groups, group)
		} else {
			singles = append(singles, group...)
		}
	}
	return singles, groups
}

func byName(steps []*step) map[string]*step {
	named := make(map[string]*step, len(steps))
	for _, s := range steps {
		named[s.id.Name] = s
	}
	return named
}

func (r *run) readMetadata(ctx context.Context, steps []*step) error {
	get := func(s *step) (err error) {
		s.Live, err = r.client.GetMetadata(ctx, s.Resource, s.id.Namespace, s.id.Name)
		return s.readError(err)
	}
	singles, groups := splitByRequest(steps)
	err := kube.Try(groups, func(group []*step) error {
		list, err := r.client.ListMetadata(ctx, group[0].Resource, group[0].id.Namespace, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return kube.Try(group, get)
		} else if err != nil {
			return fmt.Errorf("listing %s: %w", group[0].Resource.Resource, err)
		}
		named := byName(group)
		for i := range list.Items {
			if s := named[list.Items[i].Name]; s != nil {
				s.Live = &list.Items[i]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return kube.Try(singles, get)
}

// readError keeps a missing right to its object, so that one run names them all.
func (s *step) readError(err error) error {
	if apierrors.IsForbidden(err) {
		s.refuse("%v", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("reading %s: %w", s.id, err)
	}
	return nil
}

// visitLive calls visit, in parallel, with each step's whole live object, or with nil if it is gone.
// Only a few hundred are in memory at a time.
func (r *run) visitLive(ctx context.Context, steps []*step, visit func(*step, *unstructured.Unstructured)) error {
	singles, groups := splitByRequest(steps)
	for _, group := range groups {
		unseen, err := r.visitListed(ctx, group, visit)
		// A slow visit can outlast the server's memory of the list.
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsResourceExpired(err) {
			return fmt.Errorf("listing %s: %w", group[0].Resource.Resource, err)
		}
		singles = append(singles, unseen...)
	}
	return kube.Try(singles, func(s *step) error {
		live, err := r.client.Get(ctx, s.Resource, s.id.Namespace, s.id.Name)
		if err == nil {
			visit(s, live)
		}
		return s.readError(err)
	})
}

func (r *run) visitListed(ctx context.Context, group []*step, visit func(*step, *unstructured.Unstructured)) (unseen []*step, err error) {
	named, waiting := byName(group), byName(group)
	var pending []*unstructured.Unstructured
	flush := func() {
		kube.Each(pending, func(live *unstructured.Unstructured) { visit(named[live.GetName()], live) })
		pending = nil
	}
	err = r.client.List(ctx, group[0].Resource, group[0].id.Namespace, metav1.ListOptions{}, func(live *unstructured.Unstructured) {
		if waiting[live.GetName()] == nil {
			return
		}
		delete(waiting, live.GetName())
		if pending = append(pending, live); len(pending) == 20*kube.Parallelism {
			flush()
		}
	})
	flush()
	return slices.Collect(maps.Values(waiting)), err
}
