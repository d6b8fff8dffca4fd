package controller

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// managerStatus is a RolloutManager's status, in the words of the Rollouts operator.
type managerStatus struct {
	Conditions        []metav1.Condition `json:"conditions,omitempty"`
	Phase             string             `json:"phase,omitempty"`
	RolloutController string             `json:"rolloutController,omitempty"`
}

const (
	reasonSuccess = "Success"
	reasonError   = "ErrorOccurred"

	phasePending   = "Pending"
	phaseAvailable = "Available"
	phaseFailure   = "Failure"

	// longestMessage is well within the CRD's limit.
	longestMessage = 4096
)

// scopeReasons are codes that are reasons too, in the order in which the operator tests those it knows.
var scopeReasons = []finding.Rule{
	rollouts.InvalidRolloutManagerScope, rollouts.InvalidRolloutManagerNamespace, rollouts.MultipleClusterScopedRolloutManager,
	rollouts.OverlappingRolloutManagers,
}

// verdict has no phase where that is to stay as it is.
type verdict struct{ reason, message, phase string }

// verdicts is all that a pass knows of the managers.
type verdicts struct {
	held    map[object.ID]finding.List
	report  *apply.Report
	refusal error
}

func (v verdicts) of(manager object.ID) verdict {
	errors := v.held[manager]
	for _, code := range scopeReasons {
		if i := slices.IndexFunc(errors, func(f finding.Finding) bool { return f.Is(code) }); i >= 0 {
			return verdict{string(code.Code), errors[i].Message + "; " + errors[i].Fix, phaseFailure}
		}
	}
	if len(errors) > 0 {
		return verdict{reason: reasonError, message: errorLines(errors)}
	}
	source, wasApplied := apply.Owner(manager.String()), false
	for _, result := range v.report.Results {
		if apply.Owner(result.Source) == source && result.Action.IsFailure() {
			return verdict{reason: reasonError, message: result.Object.String() + ": " + describe(result)}
		}
		wasApplied = wasApplied || result.Object == controllerOf(manager.Namespace) && result.Action != apply.Skipped
	}
	if v.refusal != nil && !wasApplied {
		return verdict{reason: reasonError, message: v.refusal.Error()}
	}
	return verdict{reason: reasonSuccess}
}

func controllerOf(namespace string) object.ID {
	return object.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: "argo-rollouts"}
}

func writeStatuses(ctx context.Context, client *kube.Client, live []liveSource, all verdicts, p *pass) {
	managers := slices.DeleteFunc(slices.Clone(live), func(s liveSource) bool { return !isManager(s.id) })
	kube.Each(managers, func(manager liveSource) {
		v := all.of(manager.id)
		if v.reason == reasonSuccess {
			var err error
			if v.phase, err = phaseOf(ctx, client, controllerOf(manager.id.Namespace)); err != nil {
				p.fail(manager.id.String(), err)
				return
			}
		}
		if status := statusOf(manager); status.update(v, manager.GetGeneration()) && (sourcePatch{Status: status}).send(ctx, client, manager, p, "status") {
			p.recheck()
		}
	})
}

func phaseOf(ctx context.Context, client *kube.Client, id object.ID) (string, error) {
	resource, err := client.Resource(ctx, "apps/v1", id.Kind)
	if err != nil {
		return "", err
	}
	deployment, err := client.Get(ctx, resource, id.Namespace, id.Name)
	if deployment == nil {
		return phasePending, err
	}
	desired, _, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	if ready, _, _ := unstructured.NestedInt64(deployment.Object, "status", "readyReplicas"); ready < desired {
		return phasePending, nil
	}
	return phaseAvailable, nil
}

// statusOf takes what it cannot read as unset, and so to be written.
func statusOf(manager liveSource) *managerStatus {
	status := new(managerStatus)
	if text, err := json.Marshal(manager.Object["status"]); err != nil || json.Unmarshal(text, status) != nil {
		return new(managerStatus)
	}
	return status
}

// update reports whether the status changed.
func (s *managerStatus) update(v verdict, generation int64) bool {
	condition := metav1.Condition{
		Type: "Reconciled", Status: metav1.ConditionFalse, Reason: v.reason, ObservedGeneration: generation,
		Message: strings.ToValidUTF8(v.message[:min(len(v.message), longestMessage)], ""),
	}
	if v.reason == reasonSuccess {
		condition.Status = metav1.ConditionTrue
	}
	changed := meta.SetStatusCondition(&s.Conditions, condition)
	if v.phase != "" && (s.Phase != v.phase || s.RolloutController != v.phase) {
		s.Phase, s.RolloutController, changed = v.phase, v.phase, true
	}
	return changed
}
