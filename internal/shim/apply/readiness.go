package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

func readiness(live *unstructured.Unstructured) (verdict status.Status, reason string) {
	if live == nil {
		return status.FailedStatus, "it was deleted"
	}
	result, err := status.Compute(live)
	if err != nil {
		return status.UnknownStatus, err.Error()
	}
	return result.Status, result.Message
}
