package sveltos

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

// companions returns what goes into a managed cluster beside the agent's Deployment.
func (k *kind) companions(namespace string) []*node.Node {
	var labels map[string]string
	if k == applier {
		labels = k.managedLabels
	}
	role := k.account + "-role"
	companions := []*node.Node{
		node.Without(object.Manifest(&corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: labels},
		}), "spec"),
		object.Manifest(&corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: metav1.ObjectMeta{Name: k.account, Namespace: namespace, Labels: labels},
		}),
		object.Manifest(&rbacv1.ClusterRole{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
			ObjectMeta: metav1.ObjectMeta{Name: role},
			Rules:      k.rules,
		}),
		object.Manifest(&rbacv1.ClusterRoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
			ObjectMeta: metav1.ObjectMeta{Name: role + "binding", Labels: labels},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: k.account, Namespace: namespace}},
		}),
	}
	if k != applier {
		return companions
	}
	return append(companions, object.Manifest(&corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: "sveltos-applier-metrics-service", Namespace: namespace, Labels: labels},
		Spec: corev1.ServiceSpec{
			Ports:    []corev1.ServicePort{{Name: "https", Port: 8443, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(8443)}},
			Selector: labels,
		},
	}))
}

func rule(group, resources, verbs string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

const lib = "lib.projectsveltos.io"

// Rules keep Sveltos' order, since patches address them by index.
var (
	applierRules = []rbacv1.PolicyRule{rule("*", "*", "*")}

	agentRules = []rbacv1.PolicyRule{
		rule("", "configmaps", "create get list update watch"),
		rule("*", "*", "get impersonate list watch"),
		rule("apiextensions.k8s.io", "customresourcedefinitions", "get list watch"),
		rule("authentication.k8s.io", "tokenreviews", "create"),
		rule("authorization.k8s.io", "subjectaccessreviews", "create"),
		rule("events.k8s.io", "events", "create patch update"),
		rule(lib, "classifierreports", "create delete get list patch update"),
		rule(lib, "classifierreports/status eventreports/status healthcheckreports/status reloaderreports/status", "get patch update"),
		rule(lib, "classifiers eventsources healthchecks", "get list patch update watch"),
		rule(lib, "classifiers/finalizers eventreports/finalizers eventsources/finalizers healthcheckreports/finalizers healthchecks/finalizers", "update"),
		rule(lib, "debuggingconfigurations", "get list watch"),
		rule(lib, "eventreports healthcheckreports reloaderreports", "create delete get list patch update watch"),
		rule(lib, "reloaders", "get list patch watch"),
		rule(lib, "reloaders/finalizers", "patch update"),
	}

	driftRules = []rbacv1.PolicyRule{
		rule("", "configmaps", "create get list update watch"),
		rule("*", "*", "get list watch"),
		rule("authentication.k8s.io", "tokenreviews", "create"),
		rule("authorization.k8s.io", "subjectaccessreviews", "create"),
		rule("events.k8s.io", "events", "create patch update"),
		rule(lib, "debuggingconfigurations", "get list watch"),
		rule(lib, "resourcesummaries", "create delete get list patch update watch"),
		rule(lib, "resourcesummaries/finalizers", "update"),
		rule(lib, "resourcesummaries/status", "get patch update"),
	}
)
