package apply

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"precast.dev/precast/internal/shim/kube"
)

var rolloutKind = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}

// ownReadiness has the kinds that kstatus misjudges: it takes a Job that has started, and a Rollout without a status, for ready.
var ownReadiness = map[schema.GroupKind]func(kube.Body) (status.Status, string){
	{Group: "batch", Kind: "Job"}: jobReadiness,
	rolloutKind:                   rolloutReadiness,
}

// readiness judges a live object, which is nil if it is gone.
func readiness(live *unstructured.Unstructured) (verdict status.Status, reason string) {
	if live == nil {
		return status.FailedStatus, "it was deleted"
	}
	if judge := ownReadiness[live.GroupVersionKind().GroupKind()]; judge != nil && live.GetDeletionTimestamp() == nil {
		return judge(live.Object)
	}
	result, err := status.Compute(live)
	if err != nil {
		return status.UnknownStatus, err.Error()
	}
	return result.Status, result.Message
}

func jobReadiness(job kube.Body) (status.Status, string) {
	if failed := trueCondition(job, "Failed"); failed != nil {
		return status.FailedStatus, joinReasons("the Job has failed", failed.Text("reason"), failed.Text("message"))
	}
	switch {
	case trueCondition(job, "Complete") != nil:
		return status.CurrentStatus, "the Job is complete"
	case job.Get("spec", "suspend") == true:
		return status.InProgressStatus, "the Job is suspended"
	}
	return status.InProgressStatus, "the Job has not completed"
}

func rolloutReadiness(rollout kube.Body) (status.Status, string) {
	generation, _ := rollout.Get("metadata", "generation").(int64)
	observed, phase := rollout.Get("status", "observedGeneration"), rollout.Text("status", "phase")
	reason := joinReasons("the Rollout is "+cmp.Or(phase, "Progressing"), rollout.Text("status", "message"))
	switch {
	case observed != strconv.FormatInt(generation, 10) && observed != generation:
		return status.InProgressStatus, "its controller has not seen this version of it"
	case phase == "Healthy":
		return status.CurrentStatus, reason
	case phase == "Degraded":
		return status.FailedStatus, reason
	}
	return status.InProgressStatus, reason // A pause may be timed, or someone may promote the Rollout.
}

// trueCondition returns an object's condition of that type if its status is True, and otherwise nil.
func trueCondition(live kube.Body, conditionType string) kube.Body {
	for _, condition := range live.Items("status", "conditions") {
		if condition.Text("type") == conditionType && condition.Text("status") == "True" {
			return condition
		}
	}
	return nil
}

func joinReasons(parts ...string) string {
	return strings.Join(Where(parts, func(part string) bool { return part != "" }), ": ")
}
