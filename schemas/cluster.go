package schemas

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SveltosCluster is a cluster that is registered with Sveltos.
type SveltosCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec says how Sveltos reaches the cluster.
	Spec SveltosClusterSpec `json:"spec,omitzero"`
}

// SveltosClusterSpec says how Sveltos reaches a cluster.
// Only pullMode and workloadIdentity change its agents.
type SveltosClusterSpec struct {
	// PullMode puts all agents, and sveltos-applier, in the cluster itself.
	PullMode bool `json:"pullMode,omitempty"`
	// WorkloadIdentity reaches the cluster with a cloud identity. It excludes kubeconfigName.
	WorkloadIdentity *WorkloadIdentity `json:"workloadIdentity,omitempty"`
	// KubeconfigName names the Secret that holds the cluster's kubeconfig.
	KubeconfigName string `json:"kubeconfigName,omitempty"`
	// KubeconfigKeyName is the kubeconfig's key in that Secret.
	KubeconfigKeyName string `json:"kubeconfigKeyName,omitempty"`
	// Paused stops Sveltos' updates. The cluster keeps its agents.
	Paused bool `json:"paused,omitempty"`
	// ConsecutiveFailureThreshold is for Sveltos alone.
	ConsecutiveFailureThreshold int `json:"consecutiveFailureThreshold,omitempty"`
	// Data is for Sveltos alone.
	Data map[string]string `json:"data,omitempty"`
	// ActiveWindow is for Sveltos alone.
	ActiveWindow json.RawMessage `json:"activeWindow,omitempty"`
	// LivenessChecks is for Sveltos alone.
	LivenessChecks json.RawMessage `json:"livenessChecks,omitempty"`
	// ReadinessChecks is for Sveltos alone.
	ReadinessChecks json.RawMessage `json:"readinessChecks,omitempty"`
	// TokenRequestRenewalOption is for Sveltos alone.
	TokenRequestRenewalOption json.RawMessage `json:"tokenRequestRenewalOption,omitempty"`
}

// Provider is the issuer of a workload identity.
type Provider string

// The values of Provider.
const (
	ProviderAWS   Provider = "AWS"
	ProviderAzure Provider = "Azure"
	ProviderGCP   Provider = "GCP"
	ProviderOIDC  Provider = "OIDC"
)

// WorkloadIdentity has the block that is named after its provider, and no other.
type WorkloadIdentity struct {
	// Provider is AWS, Azure, GCP or OIDC. In lower case it is the agents' workload-identity-provider label.
	Provider Provider `json:"provider"`
	// Endpoint is the address of the cluster's API server.
	Endpoint string `json:"endpoint"`
	// CASecretRef names the Secret that holds the API server's CA.
	CASecretRef *SecretReference `json:"caSecretRef,omitempty"`
	// AWS is the block for that provider.
	AWS *AWSIdentity `json:"aws,omitempty"`
	// Azure is the block for that provider.
	Azure *AzureIdentityConfig `json:"azure,omitempty"`
	// GCP is the block for that provider.
	GCP *GCPIdentity `json:"gcp,omitempty"`
	// OIDC is the block for that provider.
	OIDC *OIDCIdentity `json:"oidc,omitempty"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// Name is the Secret's.
	Name string `json:"name,omitempty"`
	// Namespace defaults to the cluster's.
	Namespace string `json:"namespace,omitempty"`
}

// AWSIdentity locates an EKS cluster.
type AWSIdentity struct {
	// ClusterName is the cluster's name in EKS.
	ClusterName string `json:"clusterName"`
	// RoleARN is a role to assume on top of the pod's own.
	RoleARN string `json:"roleARN,omitempty"`
	// Region defaults to the pod's AWS_REGION.
	Region string `json:"region,omitempty"`
}

// AzureIdentityConfig locates an AKS cluster and the identity that may reach it.
type AzureIdentityConfig struct {
	// TenantID is the identity's Entra tenant.
	TenantID string `json:"tenantID"`
	// ClientID is the identity's client.
	ClientID string `json:"clientID"`
	// SubscriptionID is the cluster's subscription.
	SubscriptionID string `json:"subscriptionID,omitempty"`
	// ResourceGroup is the cluster's resource group.
	ResourceGroup string `json:"resourceGroup,omitempty"`
	// ClusterName is the cluster's name in AKS.
	ClusterName string `json:"clusterName,omitempty"`
}

// GCPIdentity locates a GKE cluster.
type GCPIdentity struct {
	// ProjectID is the cluster's project.
	ProjectID string `json:"projectID"`
	// ClusterName is the cluster's name in GKE.
	ClusterName string `json:"clusterName"`
	// Location is the cluster's region or zone.
	Location string `json:"location"`
}

// OIDCIdentity gets a token with client credentials.
type OIDCIdentity struct {
	// TokenURL is the issuer's token endpoint.
	TokenURL string `json:"tokenURL"`
	// SecretRef names the Secret with client_id and client_secret.
	SecretRef SecretReference `json:"secretRef"`
	// CASecretRef names the Secret that holds the issuer's CA.
	CASecretRef *SecretReference `json:"caSecretRef,omitempty"`
}

// Cluster is a Cluster API cluster. Only its metadata matters to its agents.
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is for Cluster API alone.
	Spec json.RawMessage `json:"spec,omitempty"`
}
