package rollouts

// The names of the objects of one install, as the operator gives them.
const (
	// Name is that of the controller's Deployment, container, ServiceAccount, role, binding and ServiceMonitor.
	Name                   = "argo-rollouts"
	MetricsServiceName     = Name + "-metrics"
	ConfigMapName          = Name + "-config"
	NotificationSecretName = Name + "-notification-secret"
	NetworkPolicyName      = Name + "-network-policy"
)
