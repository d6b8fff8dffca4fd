package sveltos

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/rbac"
)

// builtInCompanions returns the objects that are installed in a managed cluster with the agent's Deployment: Namespace, RBAC and the applier's Service.
func (k *kind) builtInCompanions(namespace string) []*node.Node {
	var labels map[string]string
	if k == applier {
		labels = sveltos.ManagedLabels(k.name)
	}
	account := sveltos.Account(k.name)
	role := account + "-role"
	companions := []*node.Node{
		node.Without(object.TreeOf(&corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: labels},
		}), "spec"),
		object.TreeOf(&corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: metav1.ObjectMeta{Name: account, Namespace: namespace, Labels: labels},
		}),
		object.TreeOf(rbac.Role(metav1.ObjectMeta{Name: role}, k.rules)),
		object.TreeOf(rbac.Binding(metav1.ObjectMeta{Name: role + "binding", Labels: labels}, role, rbac.ServiceAccount(namespace, account))),
	}
	if k != applier {
		return companions
	}
	return append(companions, object.TreeOf(&corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: "sveltos-applier-metrics-service", Namespace: namespace, Labels: labels},
		Spec: corev1.ServiceSpec{
			Ports:    []corev1.ServicePort{{Name: "https", Port: 8443, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(8443)}},
			Selector: labels,
		},
	}))
}

const lib = "lib.projectsveltos.io"

// Rules keep Sveltos' order, since patches address them by index.
var (
	applierRules = []rbacv1.PolicyRule{rbac.Rule("*", "*", "*")}

	agentRules = []rbacv1.PolicyRule{
		rbac.Rule("core", "configmaps", "create get list update watch"),
		rbac.Rule("*", "*", "get impersonate list watch"),
		rbac.Rule("apiextensions.k8s.io", "customresourcedefinitions", "get list watch"),
		rbac.Rule("authentication.k8s.io", "tokenreviews", "create"),
		rbac.Rule("authorization.k8s.io", "subjectaccessreviews", "create"),
		rbac.Rule("events.k8s.io", "events", "create patch update"),
		rbac.Rule(lib, "classifierreports", "create delete get list patch update"),
		rbac.Rule(lib, "classifierreports/status eventreports/status healthcheckreports/status reloaderreports/status", "get patch update"),
		rbac.Rule(lib, "classifiers eventsources healthchecks", "get list patch update watch"),
		rbac.Rule(lib, "classifiers/finalizers eventreports/finalizers eventsources/finalizers healthcheckreports/finalizers healthchecks/finalizers", "update"),
		rbac.Rule(lib, "debuggingconfigurations", "get list watch"),
		rbac.Rule(lib, "eventreports healthcheckreports reloaderreports", "create delete get list patch update watch"),
		rbac.Rule(lib, "reloaders", "get list patch watch"),
		rbac.Rule(lib, "reloaders/finalizers", "patch update"),
	}

	driftRules = []rbacv1.PolicyRule{
		rbac.Rule("core", "configmaps", "create get list update watch"),
		rbac.Rule("*", "*", "get list watch"),
		rbac.Rule("authentication.k8s.io", "tokenreviews", "create"),
		rbac.Rule("authorization.k8s.io", "subjectaccessreviews", "create"),
		rbac.Rule("events.k8s.io", "events", "create patch update"),
		rbac.Rule(lib, "debuggingconfigurations", "get list watch"),
		rbac.Rule(lib, "resourcesummaries", "create delete get list patch update watch"),
		rbac.Rule(lib, "resourcesummaries/finalizers", "update"),
		rbac.Rule(lib, "resourcesummaries/status", "get patch update"),
	}
)
