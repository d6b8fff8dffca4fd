package schemas

import (
	"encoding/json"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RegistryPackagesProxy says where precast-shim finds Deckhouse's registry-packages-proxy, and who may
// download from it. Its namespace defaults to d8-cloud-instance-manager.
type RegistryPackagesProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the proxy.
	Spec RegistryPackagesProxySpec `json:"spec,omitzero"`
}

// RegistryPackagesProxySpec describes a proxy. Every field is optional.
type RegistryPackagesProxySpec struct {
	// Addresses lists the IP addresses that the proxy listens on. It excludes nodeSelector.
	Addresses []string `json:"addresses,omitempty"`
	// NodeSelector picks Nodes among the inputs, whose InternalIP addresses are then published.
	// It is a selector as kubectl takes it, a mapping of labels, or matchLabels and matchExpressions.
	NodeSelector json.RawMessage `json:"nodeSelector,omitempty"`
	// Port is the proxy's port at every address. The default is 4219.
	Port *int32 `json:"port,omitempty"`
	// CABundle holds the PEM certificates that clients trust at those addresses. A private key is an error.
	CABundle string `json:"caBundle,omitempty"`
	// PublicEndpoint is the https URL that clients try when no address answers.
	PublicEndpoint string `json:"publicEndpoint,omitempty"`
	// Subjects lists the users, groups and service accounts to bind the download role to.
	Subjects []rbacv1.Subject `json:"subjects,omitempty"`
	// ModuleOwns lists the objects that Deckhouse's own module has in the cluster. They are left out of the output.
	ModuleOwns []ModuleObject `json:"moduleOwns,omitempty"`
}

// ModuleObject is the kind of an object that Deckhouse's registry-packages-proxy module may own.
type ModuleObject string

// The objects that have the same name in the module and in precast's output.
const (
	ModuleClusterRole ModuleObject = "ClusterRole"
	ModuleConfigMap   ModuleObject = "ConfigMap"
)
