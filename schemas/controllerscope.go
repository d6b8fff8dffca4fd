package schemas

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	Namespaces []string `json:"namespaces"`
}
