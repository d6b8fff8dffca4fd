package apicheck

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// objectCheck checks the objects of one API group and kind.
type objectCheck func(*checker, object.ID)

var checks = map[schema.GroupKind]objectCheck{
	{Kind: "ConfigMap"}:      typed(subdomain, (*checker).configMap),
	{Kind: "Namespace"}:      typed[corev1.Namespace](dnsLabel, nil),
	{Kind: "Secret"}:         typed(subdomain, (*checker).secret),
	{Kind: "Service"}:        typed(serviceName, (*checker).service),
	{Kind: "ServiceAccount"}: typed[corev1.ServiceAccount](subdomain, nil),

	{Group: appsv1.GroupName, Kind: "Deployment"}: typed(subdomain, (*checker).deployment),

	{Group: rbacv1.GroupName, Kind: "ClusterRole"}:        typed(pathSegment, (*checker).clusterRole),
	{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}: typed(pathSegment, (*checker).clusterRoleBinding),
	{Group: rbacv1.GroupName, Kind: "Role"}:               typed(pathSegment, (*checker).role),
	{Group: rbacv1.GroupName, Kind: "RoleBinding"}:        typed(pathSegment, (*checker).roleBinding),

	{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}:   typed(subdomain, (*checker).networkPolicy),
	{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}: typed[policyv1.PodDisruptionBudget](pathSegment, nil),

	{Group: admissionv1.GroupName, Kind: "MutatingWebhookConfiguration"}:   typed[admissionv1.MutatingWebhookConfiguration](subdomain, nil),
	{Group: admissionv1.GroupName, Kind: "ValidatingWebhookConfiguration"}: typed[admissionv1.ValidatingWebhookConfiguration](subdomain, nil),
}

func checkFor(id object.ID) objectCheck {
	if known, found := checks[schema.GroupKind{Group: id.Group, Kind: id.Kind}]; found {
		return known
	}
	if !strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io") {
		return untyped(pathSegment) // Each built-in kind has a rule of its own, and none is laxer than this.
	}
	return untyped(subdomain)
}

// typed checks a kind of version v1 against its Go type, and then with checkValues, unless that is nil.
func typed[T any, P interface {
	*T
	metav1.Object
}](name syntax, checkValues func(*checker, *T)) objectCheck {
	return func(c *checker, id object.ID) {
		c.constant("apiVersion", schema.GroupVersion{Group: id.Group, Version: "v1"}.String())
		c.constant("kind", id.Kind)
		decoded := decodeStrictly[T](c, c.tree)
		c.metadata(P(decoded), name)
		if checkValues != nil {
			checkValues(c, decoded)
		}
	}
}

func untyped(name syntax) objectCheck {
	return func(c *checker, _ object.ID) {
		head := node.With(nil, node.Get(c.tree, "metadata"), "metadata")
		c.metadata(decodeStrictly[metav1.PartialObjectMetadata](c, head), name)
	}
}

func (c *checker) constant(key, want string) {
	if got := node.Text(c.tree, key); got != want {
		c.refuse(node.Path{key}, fmt.Sprintf("must be %s, but is %q", want, got), "leave "+key+" as it is")
	}
}
