package rpp

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/pipeline/generate/rbac"
)

func configMap(p proxy) *corev1.ConfigMap {
	config := rpp.Config{Endpoints: rpp.Endpoints(p.addresses, p.port), CA: p.ca, PublicEndpoint: p.publicEndpoint}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metadata(p.namespace, rpp.ConfigMapName),
		Data:       config.Encode(),
	}
}

// discoveryRules allow what clients read to find the proxy: precast-shim the ConfigMap, and d8 the Ingress.
func discoveryRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{getOne("core", "configmaps", rpp.ConfigMapName), getOne("networking.k8s.io", "ingresses", rpp.ProxyName)}
}

func getOne(group, resource, name string) rbacv1.PolicyRule {
	rule := rbac.Rule(group, resource, "get")
	rule.ResourceNames = []string{name}
	return rule
}

func downloadRole(proxy) any {
	download := getOne("apps", "deployments/cli-binary", rpp.ProxyName)
	return rbac.Role(metadata("", rpp.RoleName), append([]rbacv1.PolicyRule{download}, discoveryRules()...))
}

// discoveryRole adds to the module's ClusterRole, which allows downloads but not the read of the Ingress.
func discoveryRole(p proxy) any {
	return rbac.Role(metadata(p.namespace, rpp.DiscoveryRoleName), discoveryRules())
}

// binding builds a RoleBinding even for the ClusterRole, since every rule is needed in the proxy's namespace alone.
func binding(kind, role string) func(proxy) *rbacv1.RoleBinding {
	return func(p proxy) *rbacv1.RoleBinding {
		return &rbacv1.RoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"},
			ObjectMeta: metadata(p.namespace, role),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: role},
			Subjects:   p.subjects,
		}
	}
}

func metadata(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: rpp.Labels()}
}
