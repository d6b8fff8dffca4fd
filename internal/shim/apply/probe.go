package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// probe is one live object whose readiness counts for a step: the step's own, or one of its dependents.
type probe struct {
	step *Step
	// index is into the step's Dependents, or itself.
	index int
	// template is zero unless the object is a Rollout with a workloadRef.
	template workloadRef

	// problem is empty if the object was ready when it was last seen. isSettled says that waiting will not change that.
	problem             string
	isSettled, isBehind bool
	// isStuck says that the object has not come up since the batch of an earlier run.
	isStuck bool
}

const itself = -1

func dependentProbes(s *Step) (probes []*probe) {
	for i := range s.Dependents {
		probes = append(probes, &probe{step: s, index: i})
	}
	return probes
}

// dependent is zero for the step's own object.
func (p *probe) dependent() Dependent {
	if p.index == itself || p.index >= len(p.step.Dependents) {
		return Dependent{}
	}
	return p.step.Dependents[p.index]
}

func (p *probe) workload() *Item {
	if p.index == itself {
		return p.step.Item
	}
	return p.dependent().Workload
}

func (p *probe) bit() uint64 { return 1 << max(0, p.index) }

func (p *probe) String() string {
	if p.index == itself {
		return report.Name(p.step.ID, p.step.Source)
	}
	return fmt.Sprintf("the %s of %s", p.dependent().Name, p.step.ID)
}

// judge records what a live object, which is nil if there is none, says of the probe.
func (p *probe) judge(live *unstructured.Unstructured) {
	d := p.dependent()
	p.problem, p.isSettled, p.isBehind = "", false, live != nil && d.HasTaken != nil && !d.HasTaken(live.Object)
	switch {
	case live == nil && p.index != itself:
		p.problem = "it has no " + d.Name
	case p.isBehind:
		p.problem = fmt.Sprintf("its %s, %s, is behind: %s", d.Name, live.GetName(), cmp.Or(d.Deferred, "it has not taken the change"))
	case live != nil && p.template.unseenBy(live.Object) != "":
		p.problem = p.template.unseenBy(live.Object)
	default:
		verdict, reason := readiness(live)
		p.isSettled = verdict == status.CurrentStatus || verdict == status.FailedStatus && !hasStaleFailure(live)
		if verdict != status.CurrentStatus && p.index != itself {
			p.problem = fmt.Sprintf("its %s, %s, is not ready: %s", d.Name, live.GetName(), reason)
		} else if verdict != status.CurrentStatus {
			p.problem = cmp.Or(reason, string(verdict))
		}
	}
}

// look calls visit, in parallel, with the live object of each probe. It lists only for a large share of the plan,
// so that the polls of a batch cost the same in a fleet of any size.
func (x *Executor) look(ctx context.Context, probes []*probe, visit func(*probe, *unstructured.Unstructured)) error {
	var objects []*Located
	byObject := make(map[*Located]*probe, len(probes))
	for _, p := range probes {
		if p.workload() == nil {
			visit(p, nil)
			continue
		}
		o := &Located{Item: p.workload()}
		objects, byObject[o] = append(objects, o), p
	}
	size := mostGets
	if len(objects) > 4*mostGets && 4*len(objects) > len(x.Steps) {
		size = len(objects)
	}
	for some := range slices.Chunk(objects, size) {
		if err := visitLive(ctx, x.Client, some, func(o *Located, live *unstructured.Unstructured) { visit(byObject[o], live) }); err != nil {
			return err
		}
	}
	for _, o := range Where(objects, func(o *Located) bool { return o.Problem.Action != "" }) {
		byObject[o].problem, byObject[o].isSettled = o.Problem.Message, true
	}
	return nil
}

// isDown reports whether a workload has no available pod, or has given up its rollout.
func isDown(live *unstructured.Unstructured) bool {
	if live == nil {
		return false
	}
	verdict, _ := readiness(live)
	hasPods := slices.ContainsFunc([]string{"availableReplicas", "numberAvailable"}, func(field string) bool {
		count, _, _ := unstructured.NestedInt64(live.Object, "status", field)
		return count > 0
	})
	return verdict == status.FailedStatus || verdict != status.CurrentStatus && !hasPods
}

// progressing returns a Deployment's condition of that type, or nil.
func progressing(live *unstructured.Unstructured) kube.Body {
	conditions, _ := kube.Body(live.Object).Get("status", "conditions").([]any)
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == "Progressing" {
			return fields
		}
	}
	return nil
}

// hasRolledOut reports whether a Deployment's pods have once been available in its present revision.
func hasRolledOut(live *unstructured.Unstructured) bool {
	observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	return observed == live.GetGeneration() && progressing(live).Text("reason") == "NewReplicaSetAvailable"
}

// hasStaleFailure reports whether a Deployment missed its progress deadline before it was last written.
// Its controller carries that condition into the next generation, until the new pods make progress.
func hasStaleFailure(live *unstructured.Unstructured) bool {
	if live == nil || progressing(live).Text("reason") != "ProgressDeadlineExceeded" {
		return false
	}
	missed, _ := time.Parse(time.RFC3339, progressing(live).Text("lastUpdateTime")) // Without a time, it may be of any generation.
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && entry.Time != nil && !entry.Time.Time.Before(missed)
	})
}
