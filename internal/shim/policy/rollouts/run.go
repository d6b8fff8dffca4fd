package rollouts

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
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/controller"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// ControllerPolicy has `run` confine annotated RolloutManagers, and write their status as the operator does.
var ControllerPolicy = controller.Policy{
	WatchesStatus: func(id object.ID) bool { return id == deploymentIn(id.Namespace) },
	Inputs:        scopesOfManagers,
	AfterApply:    managerStatuses,
}

func deploymentIn(namespace string) object.ID {
	return object.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: rollouts.Name}
}

// scopesOfManagers returns the ControllerScope that each annotated manager stands for.
// An invalid annotation gets none, and the render refuses its manager.
func scopesOfManagers(sources []*object.Object) (scopes []*object.Object) {
	for _, o := range sources {
		if m := rollouts.Read(o); o.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) && m.Namespaces != nil && m.Unreadable == nil {
			scopes = append(scopes, object.New(object.TreeOf(&schemas.ControllerScope{
				TypeMeta:   metav1.TypeMeta{APIVersion: schemas.APIVersion, Kind: schemas.KindControllerScope},
				ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name},
				Spec:       schemas.ControllerScopeSpec{Deployment: rollouts.Name, Namespaces: m.Namespaces},
			})))
		}
	}
	return scopes
}

// managerStatus is a RolloutManager's status.
type managerStatus struct {
	Conditions        []metav1.Condition `json:"conditions,omitempty"`
	Phase             string             `json:"phase,omitempty"`
	RolloutController string             `json:"rolloutController,omitempty"`
}

const (
	reasonSuccess, reasonError                 = "Success", "ErrorOccurred"
	phasePending, phaseAvailable, phaseFailure = "Pending", "Available", "Failure"
	// maxConditionMessage is well within the CRD's limit.
	maxConditionMessage = 4096
)

// scopeReasons are finding codes that are condition reasons too, in the order in which the operator tests those it knows.
var scopeReasons = []finding.Rule{
	rollouts.InvalidRolloutManagerScope, rollouts.InvalidRolloutManagerNamespace, rollouts.MultipleClusterScopedRolloutManager,
	rollouts.OverlappingRolloutManagers,
}

func managerStatuses(ctx context.Context, applied controller.Applied) []controller.Update {
	managers := slices.DeleteFunc(slices.Clone(applied.Sources), func(s controller.Source) bool {
		return !s.ID.Is(schemas.RolloutsGroup, schemas.KindRolloutManager)
	})
	updates := kube.Map(managers, func(manager controller.Source) (update controller.Update) {
		reason, message, phase := reconcileOutcome(applied, manager.ID)
		var err error
		if reason == reasonSuccess {
			phase, err = deploymentPhase(ctx, applied, deploymentIn(manager.ID.Namespace))
		}
		if err != nil {
			applied.Fail(manager.ID.String(), err)
		} else if status, changed := newManagerStatus(manager, reason, message, phase); changed {
			update = controller.Update{Source: manager, Status: status}
		}
		return update
	})
	return slices.DeleteFunc(updates, func(u controller.Update) bool { return u.Status == nil })
}

// reconcileOutcome returns no phase where that is to stay as it is, or depends on the Deployment.
func reconcileOutcome(applied controller.Applied, manager object.ID) (reason, message, phase string) {
	held := applied.Render.Held[manager]
	for _, code := range scopeReasons {
		if i := slices.IndexFunc(held, func(f finding.Finding) bool { return f.Is(code) }); i >= 0 {
			return string(code.Code), held[i].Message + "; " + held[i].Fix, phaseFailure
		}
	}
	for _, f := range held {
		message += "\n" + f.String()
	}
	if message != "" {
		return reasonError, message[1:], ""
	}
	group, wasApplied := generate.NamespaceGroup(manager.Namespace), false
	for _, result := range applied.Report.Results {
		if result.Action.IsFailure() && generate.DefaultFailureGroup(result.Source) == group {
			return reasonError, result.Object.String() + ": " + controller.Describe(result), ""
		}
		wasApplied = wasApplied || result.Object == deploymentIn(manager.Namespace) && result.Action != apply.Skipped
	}
	if applied.Err != nil && !wasApplied {
		return reasonError, applied.Err.Error(), ""
	}
	return reasonSuccess, "", ""
}

func deploymentPhase(ctx context.Context, applied controller.Applied, id object.ID) (string, error) {
	deployment, err := applied.Read(ctx, "apps/v1", id)
	if deployment == nil {
		return phasePending, err
	}
	desired, _, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	if ready, _, _ := unstructured.NestedInt64(deployment.Object, "status", "readyReplicas"); ready < desired {
		return phasePending, nil
	}
	return phaseAvailable, nil
}

// newManagerStatus replaces a status that it cannot read.
func newManagerStatus(manager controller.Source, reason, message, phase string) (status managerStatus, changed bool) {
	if text, err := json.Marshal(manager.Object["status"]); err != nil || json.Unmarshal(text, &status) != nil {
		status = managerStatus{}
	}
	condition := metav1.Condition{
		Type: "Reconciled", Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: manager.GetGeneration(),
		Message: strings.ToValidUTF8(message[:min(len(message), maxConditionMessage)], ""),
	}
	if reason == reasonSuccess {
		condition.Status = metav1.ConditionTrue
	}
	changed = meta.SetStatusCondition(&status.Conditions, condition)
	if phase != "" && (status.Phase != phase || status.RolloutController != phase) {
		status.Phase, status.RolloutController, changed = phase, phase, true
	}
	return status, changed
}
