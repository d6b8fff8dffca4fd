package apply

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// write carries the plan out: stage by stage, each in parallel, and deletions last.
func (r *run) write(ctx context.Context) error {
	steps := where(r.steps, func(s *step) bool { return s.writes() && !s.done })
	done := r.counter("applying", len(steps))
	for len(steps) > 0 {
		stage := where(steps, func(s *step) bool { return s.Stage() == steps[0].Stage() })
		if err := r.writeStage(ctx, stage, done); err != nil {
			return err
		}
		steps = steps[len(stage):]
	}
	return r.prune(ctx)
}

func (r *run) writeStage(ctx context.Context, steps []*step, done func()) error {
	r.skipAgentsOfFailedClusters(steps)
	creations := where(steps, (*step).createsAgent)
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	r.watchAgents(watching, creations)

	writeAll := func(steps []*step) {
		kube.Each(steps, func(s *step) {
			if ctx.Err() == nil {
				r.writeStep(ctx, s)
				done()
			}
		})
	}
	restarts := where(steps, (*step).restarts)
	writeAll(where(steps, func(s *step) bool { return !s.restarts() }))
	if err := r.settleRaces(ctx, creations); err != nil {
		return err
	}
	if err := r.restart(ctx, restarts, writeAll); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func (r *run) writeStep(ctx context.Context, s *step) {
	if err := r.tryWrite(ctx, s); err != nil {
		s.fail(err)
	}
}

func (r *run) tryWrite(ctx context.Context, s *step) error {
	if s.shared {
		return r.share(ctx, s)
	}
	if err := r.prepare(ctx, s); err != nil || !s.action.IsWrite() {
		return err
	}
	applied, err := r.apply(ctx, s)
	if err != nil {
		return err
	}
	s.done = true
	if s.Agent == nil || !hasManager(applied, kube.SveltosManager) || s.Live != nil && hasManager(s.Live, kube.SveltosManager) {
		return nil
	}
	// Sveltos came between plan and write, so precast now shares its fields and must let them go.
	action := s.action
	if err := r.relocate(ctx, s); err != nil || !s.action.IsWrite() {
		return err
	}
	_, err = r.apply(ctx, s)
	s.action, s.done = action, true
	return err
}

// prepare clears the way for a step's apply.
func (r *run) prepare(ctx context.Context, s *step) error {
	if !s.isServed() {
		return r.awaitKind(ctx, s)
	}
	if s.createsAgent() {
		if _, appeared := r.agents[s.id.Namespace].appeared.Load(*s.Agent); appeared {
			if err := r.relocate(ctx, s); err != nil {
				return err
			}
		}
	}
	if s.twin != nil {
		if err := r.deleteAndWait(ctx, s.Resource, s.twin); err != nil {
			return err
		}
		r.warn("removed precast's second agent " + s.twin.Name + ", since " + s.id.Name + " serves " + s.Agent.Cluster.String())
	}
	if s.action == Replaced {
		return r.deleteAndWait(ctx, s.Resource, s.Live)
	}
	return nil
}

// crdPatience is how long a CRD of this run may take to be served.
const crdPatience = 30 * time.Second

func (r *run) awaitKind(ctx context.Context, s *step) error {
	for deadline := time.Now().Add(crdPatience); ; {
		resource, err := r.client.Resource(ctx, s.APIVersion, s.Kind)
		if err == nil {
			r.place(s, resource)
			r.decideByMetadata(s, nil)
		}
		if !errors.Is(err, kube.ErrNotServed) || time.Now().After(deadline) || kube.Sleep(ctx, pollInterval) != nil {
			return err
		}
	}
}

// Server-side apply refuses unknown fields by itself. Strict validation would only
// parse each body once more, for duplicate keys that it cannot have.
func (r *run) patchOptions() metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: kube.FieldManager, Force: &r.ForceConflicts, FieldValidation: metav1.FieldValidationIgnore}
}

func (r *run) apply(ctx context.Context, s *step) (*metav1.PartialObjectMetadata, error) {
	return r.applyBody(ctx, s.Resource, s.id, s.body)
}

func (r *run) applyBody(ctx context.Context, resource kube.Resource, id object.ID, body []byte) (*metav1.PartialObjectMetadata, error) {
	return kube.Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
		return r.client.Metadata(resource, id.Namespace).Patch(ctx, id.Name, types.ApplyPatchType, body, r.patchOptions())
	})
}

func (r *run) dryApply(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	opts := r.patchOptions()
	opts.DryRun = []string{metav1.DryRunAll}
	return kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
		return r.client.Objects(s.Resource, s.id.Namespace).Patch(ctx, s.id.Name, types.ApplyPatchType, s.body, opts)
	})
}
