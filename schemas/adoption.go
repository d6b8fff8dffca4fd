package schemas

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Adoption pins what cannot change in objects that already run.
type Adoption struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the pins.
	Spec AdoptionSpec `json:"spec,omitzero"`
}

// AdoptionSpec holds the pins.
type AdoptionSpec struct {
	// Agents pins the names that Sveltos gave to live agents.
	Agents []AgentPin `json:"agents,omitempty"`
	// Rollouts pins the selectors that the Rollouts operator gave to live installs.
	Rollouts []RolloutsPin `json:"rollouts,omitempty"`
}

// AgentPin pins the name of one centralized agent.
type AgentPin struct {
	// Cluster is SveltosCluster/NS/NAME or Cluster/NS/NAME.
	Cluster string `json:"cluster"`
	// Feature is sveltos-agent or drift-detection.
	Feature string `json:"feature"`
	// Name is the live Deployment's name.
	Name string `json:"name"`
}

// RolloutsPin pins the selector of one Argo Rollouts Deployment.
type RolloutsPin struct {
	// Namespace is the install's.
	Namespace string `json:"namespace"`
	// Selector is the live Deployment's spec.selector.matchLabels.
	Selector map[string]string `json:"selector"`
}
