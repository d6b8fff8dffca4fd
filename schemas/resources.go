package schemas

import corev1 "k8s.io/api/core/v1"

// ContainerResources holds amounts of cpu, memory and ephemeral-storage.
type ContainerResources struct {
	// Requests is what the scheduler sets aside.
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Limits is the most that the container may use.
	Limits corev1.ResourceList `json:"limits,omitempty"`
}
