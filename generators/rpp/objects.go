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

func downloadRole(proxy) any {
	binary, config := rbac.Rule("apps", "deployments/cli-binary", "get"), rbac.Rule("core", "configmaps", "get")
	binary.ResourceNames, config.ResourceNames = []string{rpp.ProxyName}, []string{rpp.ConfigMapName}
	return rbac.Role(metadata("", rpp.RoleName), []rbacv1.PolicyRule{binary, config})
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
