package apply

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/shim/kube"
)

// workloadRef is the object that holds a Rollout's pod template, at the generation that it had when a wait began.
// A new template leaves the Rollout's own generation alone, so its status would pass for current.
type workloadRef struct {
	kind, name string
	generation int64
}

// readWorkloadRef returns the zero value for a step that has none, or whose workload is missing, which the Rollout reports itself.
func (x *Executor) readWorkloadRef(ctx context.Context, s *Step) (workloadRef, error) {
	if !s.Is(rolloutKind.Group, rolloutKind.Kind) {
		return workloadRef{}, nil
	}
	text := func(field string) string { return s.Body().Text("spec", "workloadRef", field) }
	ref := workloadRef{kind: text("kind"), name: text("name")}
	if ref.name == "" {
		return ref, nil
	}
	resource, err := x.Client.Resource(ctx, text("apiVersion"), ref.kind)
	if errors.Is(err, kube.ErrNotServed) {
		return ref, nil
	} else if err != nil {
		return ref, err
	}
	live, err := x.Client.GetMetadata(ctx, resource, s.Namespace, ref.name)
	if apierrors.IsForbidden(err) {
		x.Warn("%s may be judged by an earlier pod template: %v", s.ID, err)
		return ref, nil
	} else if live != nil {
		ref.generation = live.Generation
	}
	return ref, err
}

// unseenBy says that a Rollout's status is of an earlier generation of the workload, or returns "".
// A later one will do, since the controller may scale the workload down.
func (w workloadRef) unseenBy(rollout kube.Body) string {
	if observed, _ := strconv.ParseInt(rollout.Text("status", "workloadObservedGeneration"), 10, 64); observed >= w.generation {
		return ""
	}
	return joinReasons(fmt.Sprintf("its controller has not seen this version of %s %s", w.kind, w.name), rollout.Text("status", "message"))
}
