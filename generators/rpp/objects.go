package rpp

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/rpp"
)

func configMap(p proxy) *corev1.ConfigMap {
	config := rpp.Config{Endpoints: rpp.Endpoints(p.addresses, p.port), CA: p.ca, PublicEndpoint: p.publicEndpoint}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metadata(p.namespace, rpp.ConfigMapName),
		Data:       config.Encode(),
	}
}

func downloadRole(proxy) *rbacv1.ClusterRole {
	get := func(group, resource, name string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{
			APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: []string{name}, Verbs: []string{"get"},
		}
	}
	return &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metadata("", rpp.RoleName),
		Rules: []rbacv1.PolicyRule{
			get("apps", "deployments/cli-binary", rpp.ProxyName),
			get("", "configmaps", rpp.ConfigMapName),
		},
	}
}

// downloadBinding is a RoleBinding, since both rules are needed in the proxy's namespace alone.
func downloadBinding(p proxy) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"},
		ObjectMeta: metadata(p.namespace, rpp.RoleName),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: rpp.RoleName},
		Subjects:   p.subjects,
	}
}

func metadata(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: rpp.Labels()}
}
