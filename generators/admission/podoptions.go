package admission

import (
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/schemas"
)

// suggestPatch gives a fix to each field of a pod that was written under spec.webhook. A Patch can set them all, so none is repeated there.
func suggestPatch(findings finding.List, policyName string) {
	for n, f := range findings {
		field, isBelow := strings.CutPrefix(f.Field, "spec.webhook.")
		path := []string{field}
		if isBelow && decode.TypeAt(reflect.TypeFor[schemas.AdmissionWebhook](), path) == nil && decode.TypeAt(reflect.TypeFor[corev1.PodSpec](), path) != nil {
			findings[n].Fix = fmt.Sprintf("set spec.template.spec.%s in a Patch with target: {kind: Deployment, name: %s-%s}", field, chain.WebhookName, policyName)
		}
	}
}
