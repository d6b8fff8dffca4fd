package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/kube"
)

// Rollout is what Policy.Rollout knows of a step that steers an operator, and so restarts workloads that are not in the stream.
type Rollout struct {
	// Dependents are the workloads that the operator builds from the object. They are gated and awaited in its place.
	Dependents []Dependent
	// Change is set if writing the step restarts its dependents. It is a kube.Digest that is equal for steps that change them alike.
	Change string
	// Last has the step written after every batch, since it takes effect everywhere at once.
	Last bool
}

// Dependent is a workload that an operator builds from an object of the plan.
type Dependent struct {
	// Name is what people call it.
	Name string
	// Workload has the ID and Resource of the live workload. It is nil if there is none yet.
	Workload *Item
	// HasTaken reports whether the live workload is built from the object as the plan wants it. It is called from any goroutine.
	HasTaken func(live kube.Body) bool
	// Unseen says why the workload cannot be looked at. It is then never ready, and holds up no batch.
	Unseen string
	// Idle says why the operator does not update the workload at present, so that it holds up no batch.
	Idle string
	// Deferred is set if the operator passes a change on only when it is restarted, and tells the user how to do that.
	Deferred string
}

// Annotate asks for annotations on a live object that is not in the stream and belongs to another tool.
//
// Each one in Options.Annotate becomes a step of the plan, with a result in the report, so it is written after the
// stream's ConfigMaps, in the same waves and batches and behind the same gate as an object of the stream.
// Pass one also for each object that needs no change: a rerun must see the earlier batches to stop at them.
// The write is a merge patch, guarded by the object's UID, so it can never create the object.
type Annotate struct {
	Resource kube.Resource
	// Live is the object's metadata. It is not changed, and needs no managedFields.
	Live *kube.Meta
	// Set has the annotations that differ, where nil removes one. It is empty if the object is up to date.
	Set map[string]*string
	// Wave is the object's wave, or 0: generate.WaveOf reads it from the rendered object.
	Wave int
	// Requires are the objects of the stream that the annotations name. If one was not applied, the step fails.
	Requires []object.ID
	// Message describes the change in the report.
	Message string
}

func (a *Annotate) step() *Step {
	wanted := map[string]string{}
	maps.Copy(wanted, a.Live.Annotations)
	delete(wanted, batchLabel)
	for key, value := range a.Set {
		if delete(wanted, key); value != nil {
			wanted[key] = *value
		}
	}
	item := &Item{ID: a.Resource.ID(a.Live), Resource: a.Resource, Traits: generate.Traits{Wave: a.Wave}, annotations: pairsOf(node.StringMap(wanted))}
	s := &Step{Located: &Located{Item: item, Live: a.Live}, Outcome: Outcome{Action: Unchanged}, annotate: a}
	if len(a.Set) > 0 {
		s.Outcome = Outcome{Action: Updated, Message: a.Message}
		s.Diff.Body, _ = json.Marshal(map[string]any{"metadata": map[string]any{"uid": a.Live.UID, "annotations": a.Set}}) // It holds only text.
	}
	return s
}

// IsAnnotate reports whether the step comes from Options.Annotate. It then has all of the object's annotations, and no body.
func (s *Step) IsAnnotate() bool { return s.annotate != nil }

// planRollout adds the steps of Options.Annotate, and lets the policies say what each step restarts.
func (c *ChangeSet) planRollout() {
	for i := range c.Annotate {
		if s := c.Annotate[i].step(); c.byID[s.ID] == nil {
			c.byID[s.ID], c.Steps = s, append(c.Steps, s)
		}
	}
	if len(c.Annotate) > 0 {
		slices.SortStableFunc(c.Steps, func(a, b *Step) int { return cmp.Compare(a.Stage(), b.Stage()) })
	}
	c.findDependents()
}

func (c *ChangeSet) findDependents() { c.consult(func(p Policy) func(*ChangeSet) { return p.Rollout }) }

// findDependentsAgain looks for the workloads that the operator has created since the plan was made.
func (x *Executor) findDependentsAgain(ctx context.Context) error {
	maps.DeleteFunc(x.Answers, func(query any, _ Answer) bool { _, isFind := query.(Find); return isFind })
	err := x.revise(ctx, (*ChangeSet).findDependents)
	seen := map[string]bool{}
	x.Warnings = Where(x.Warnings, func(warning string) (isNew bool) {
		isNew, seen[warning] = !seen[warning], true
		return isNew
	})
	return err
}

// writeAnnotations carries out the step of an Annotate.
func (x *Executor) writeAnnotations(ctx context.Context, s *Step) {
	for _, id := range s.annotate.Requires {
		if required := x.Step(id); required == nil || !required.Done && required.Action != Unchanged {
			s.Fail("it is not pointed to %s, which was not applied", id)
			return
		}
	}
	err := x.patchUnlessEdited(ctx, s)
	if s.Done = err == nil; isGone(err) {
		s.Skip("it was deleted during the run")
	} else if err != nil {
		s.Fail("%v", err)
	}
}

// patchUnlessEdited is guarded by resourceVersion, so that it never overwrites a value that a user has set meanwhile.
// A rollout outlasts many updates of an object's status, so after a conflict it tries again if the annotations to be set are as they were.
func (x *Executor) patchUnlessEdited(ctx context.Context, s *Step) error {
	for live, attempt := s.Live, 0; attempt < mostAttempts; attempt++ {
		s.editBody(func(b kube.Body) { b.Set(live.ResourceVersion, "metadata", "resourceVersion") })
		_, err := kube.Retry(ctx, func() (*kube.Meta, error) {
			return x.Client.Metadata(s.Resource, s.Namespace).Patch(ctx, s.Name, types.MergePatchType, s.Diff.Body, metav1.PatchOptions{FieldManager: kube.FieldManager})
		})
		if !apierrors.IsConflict(err) {
			return err
		}
		// A list needs no right beyond that with which the caller read the object.
		list, listErr := x.Client.ListMetadata(ctx, s.Resource, s.Namespace, metav1.ListOptions{FieldSelector: "metadata.name=" + s.Name})
		if listErr != nil {
			return listErr
		} else if len(list.Items) == 0 || list.Items[0].UID != s.Live.UID {
			return err
		}
		live = &list.Items[0]
		if slices.ContainsFunc(slices.Collect(maps.Keys(s.annotate.Set)), func(key string) bool { return live.Annotations[key] != s.Live.Annotations[key] }) {
			break
		}
	}
	return errors.New("another client changed it during the run; run again")
}

// isGone also knows the refusal of a patch for an object that was created again under its name, and so has another UID.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }
