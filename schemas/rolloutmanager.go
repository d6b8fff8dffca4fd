package schemas

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutManager asks for an Argo Rollouts install in its own namespace.
type RolloutManager struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the install. Every field is optional.
	Spec RolloutManagerSpec `json:"spec,omitzero"`
}

// RolloutManagerSpec describes an install. Every field is optional.
type RolloutManagerSpec struct {
	// NamespaceScoped confines the controller to its own namespace, with a Role
	// in place of a ClusterRole.
	NamespaceScoped bool `json:"namespaceScoped,omitempty"`
	// Image is the controller's repository, without a tag or digest.
	// The default is quay.io/argoproj/argo-rollouts.
	Image string `json:"image,omitempty"`
	// Version is the image's tag or digest. The default is v1.9.1.
	Version string `json:"version,omitempty"`
	// ImagePullPolicy is Always, IfNotPresent or Never.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Env is the controller's environment. The last entry of a repeated name wins.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// ExtraCommandArgs follow the built-in arguments, and may not contradict them.
	ExtraCommandArgs []string `json:"extraCommandArgs,omitempty"`
	// HA runs two replicas on different nodes.
	HA *HighAvailability `json:"ha,omitempty"`
	// NodePlacement says where the controller may run.
	NodePlacement NodePlacement `json:"nodePlacement,omitzero"`
	// ControllerResources replaces the default, a limit of 1Gi of ephemeral storage, even when empty.
	ControllerResources *corev1.ResourceRequirements `json:"controllerResources,omitempty"`
	// AdditionalMetadata goes on the pods, and on every object but the ServiceMonitor.
	AdditionalMetadata AdditionalMetadata `json:"additionalMetadata,omitzero"`
	// SkipNotificationSecretDeployment leaves out the empty notification Secret.
	SkipNotificationSecretDeployment bool `json:"skipNotificationSecretDeployment,omitempty"`
	// NetworkPolicy controls the policy that admits only health and metrics traffic.
	NetworkPolicy RolloutsNetworkPolicy `json:"networkPolicy,omitzero"`
	// Plugins lists what the controller loads when it starts.
	Plugins RolloutsPlugins `json:"plugins,omitzero"`
}

// HighAvailability runs two replicas on different nodes.
type HighAvailability struct {
	// Enabled is required.
	Enabled *bool `json:"enabled"`
}

// NodePlacement says where the controller may run.
type NodePlacement struct {
	// NodeSelector is merged over kubernetes.io/os: linux.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Tolerations are the pod's.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// AdditionalMetadata holds labels and annotations for the objects of an install.
type AdditionalMetadata struct {
	// Labels never enter a selector, and may not change app.kubernetes.io/name.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations may not use the keys of precast, kustomize or kpt.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// RolloutsNetworkPolicy controls the NetworkPolicy of an install.
type RolloutsNetworkPolicy struct {
	// Enabled is true unless it is set.
	Enabled *bool `json:"enabled,omitempty"`
}

// RolloutsPlugins lists what the controller loads when it starts.
// In each list, the first entry of a repeated name wins.
type RolloutsPlugins struct {
	// TrafficManagement lists traffic router plugins.
	TrafficManagement []RolloutsPlugin `json:"trafficManagement,omitempty"`
	// Metric lists metric provider plugins.
	Metric []RolloutsPlugin `json:"metric,omitempty"`
}

// RolloutsPlugin is one plugin of the controller.
type RolloutsPlugin struct {
	// Name is OWNER/NAME.
	Name string `json:"name"`
	// Location is an http, https or file URL.
	Location string `json:"location"`
	// SHA256 is the checksum of the download, in hex.
	SHA256 string `json:"sha256,omitempty"`
}
