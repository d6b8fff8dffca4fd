package admission

import (
	"crypto/sha256"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/schemas"
)

// policyHash returns the pod annotation that turns a new policy into a rollout, which can be waited for.
// A running pod would reload it too, but only once the kubelet has updated the volume, and nothing tells when that is.
func (i *install) policyHash(configMap *generate.Object) map[string]string {
	patched := patches.Objects(i.in, []*generate.Object{configMap})[0]
	sum := sha256.Sum256([]byte(node.Text(patched.Build(), "data", policyKey)))
	return map[string]string{schemas.Group + "/policy-hash": fmt.Sprintf("%x", sum)}
}

// disruptionBudget has a drain take one pod at a time. Neither a single replica nor a pod that is not ready holds the drain up.
func (i *install) disruptionBudget() any {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"},
		ObjectMeta: i.meta(),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: i.labels()},
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
