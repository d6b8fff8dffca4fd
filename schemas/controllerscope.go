package schemas

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ControllerScope confines a controller that watches the whole cluster to a set of namespaces.
type ControllerScope struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec names the controller and its namespaces.
	Spec ControllerScopeSpec `json:"spec"`
}

// ControllerScopeSpec names a controller and its namespaces.
type ControllerScopeSpec struct {
	// Deployment names the controller's Deployment, generated or among the inputs, in the ControllerScope's namespace.
	Deployment string `json:"deployment"`
	// Namespaces lists the exact namespaces that the controller works in. Its own is always added.
	Namespaces []string `json:"namespaces,omitempty"`
	// NamespaceSelector adds the Namespaces among the inputs that it matches. It or namespaces is required.
	// It is a selector as kubectl takes it, a mapping of labels, or matchLabels and matchExpressions.
	NamespaceSelector json.RawMessage `json:"namespaceSelector,omitempty"`
	// Proxy tunes the sidecar.
	Proxy ScopeProxy `json:"proxy,omitzero"`
}

// ScopeProxy tunes the sidecar that merges a controller's namespaces.
type ScopeProxy struct {
	// Resources replaces the default, even when empty: requests of 10m CPU and 32Mi, and a limit of 256Mi.
	Resources *ContainerResources `json:"resources,omitempty"`
	// Recheck is how often an open watch looks for granted and revoked namespaces, as in 1m. The default is 10s.
	Recheck string `json:"recheck,omitempty"`
	// OwnNamespaces makes a list or watch of Namespaces give only the controller's own, and makes its access reviews agree with what the proxy serves.
	OwnNamespaces bool `json:"ownNamespaces,omitempty"`
}
