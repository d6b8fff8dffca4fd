package schemas

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RenderConfig holds the settings of a render. There is at most one.
type RenderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the settings. Every one is optional.
	Spec RenderConfigSpec `json:"spec,omitzero"`
}

// RenderConfigSpec holds the settings. Every one is optional.
type RenderConfigSpec struct {
	// Strict makes warnings fail the render.
	Strict bool `json:"strict,omitempty"`
	// Ignore lists the codes of warnings to silence.
	Ignore []string `json:"ignore,omitempty"`
	// Target is the cluster to render for: SveltosCluster/NS/NAME or Cluster/NS/NAME.
	// Empty means the management cluster.
	Target string `json:"target,omitempty"`
	// Set seals the output with a ConfigMap, so that precast-shim may prune.
	Set *Set `json:"set,omitempty"`
	// Shard is I/N, counted from 0: render only that share of the clusters.
	Shard string `json:"shard,omitempty"`
	// Inputs says which files and objects are read, and who owns them.
	Inputs InputSettings `json:"inputs,omitzero"`
	// Shim holds settings for generated objects that run precast-shim.
	Shim ShimSettings `json:"shim,omitzero"`
	// Sveltos holds settings for the Sveltos agents.
	Sveltos SveltosSettings `json:"sveltos,omitzero"`
	// Rollouts holds settings for the Argo Rollouts installs.
	Rollouts RolloutsSettings `json:"rollouts,omitzero"`
}

// Set names the ConfigMap that seals the output.
type Set struct {
	// Name defaults to the RenderConfig's own.
	Name string `json:"name,omitempty"`
	// Namespace defaults to the RenderConfig's own, and then to "default".
	Namespace string `json:"namespace,omitempty"`
}

// ShimSettings holds settings for generated objects that run precast-shim.
type ShimSettings struct {
	// Image is precast-shim's image. Left out, it is precast-shim:<version>, with a warning.
	Image string `json:"image,omitempty"`
}

// SveltosMode says who owns the agents.
type SveltosMode string

// The values of SveltosMode.
const (
	// ModeDeployments emits the agents themselves.
	ModeDeployments SveltosMode = "Deployments"
	// ModeOverrides emits patch ConfigMaps for the agents that Sveltos builds.
	ModeOverrides SveltosMode = "Overrides"
)

// Placement says where the agents of a push-mode cluster run.
type Placement string

// The values of Placement.
const (
	PlacementManagement Placement = "Management"
	PlacementManaged    Placement = "Managed"
)

// OverridePolicy says what a cluster's own patches do to the global ones.
type OverridePolicy string

// The values of OverridePolicy.
const (
	OverrideReplace OverridePolicy = "Replace"
	OverrideMerge   OverridePolicy = "Merge"
)

// AzureIdentity says how the agents of Azure workload-identity clusters get their token.
type AzureIdentity string

// The values of AzureIdentity.
const (
	AzureIdentityNone           AzureIdentity = "None"
	AzureIdentityWebhookLabel   AzureIdentity = "WebhookLabel"
	AzureIdentityProjectedToken AzureIdentity = "ProjectedToken"
)

// SveltosSettings holds settings for the Sveltos agents.
type SveltosSettings struct {
	// Mode is Deployments (the default), which emits the agents, or Overrides,
	// which emits patch ConfigMaps for the agents that Sveltos builds.
	Mode SveltosMode `json:"mode,omitempty"`
	// Version must equal the installed Sveltos release. The default, v1.14.0, never changes.
	Version string `json:"version,omitempty"`
	// AllowUntestedVersion permits a version above v1.14 in Deployments mode without a SveltosRelease.
	AllowUntestedVersion bool `json:"allowUntestedVersion,omitempty"`
	// NewClusters lists KIND/NS/NAME patterns of clusters that may go unpinned
	// once an Adoption has agents. A * matches within one part.
	NewClusters []string `json:"newClusters,omitempty"`
	// Namespace is where Sveltos is installed. The default is projectsveltos.
	Namespace string `json:"namespace,omitempty"`
	// Registry replaces docker.io in the built-in images. It may have a port and a path.
	Registry string `json:"registry,omitempty"`
	// Placement is Management (the default), for agents in the management cluster,
	// or Managed, for agents in their own clusters. Pull mode is always Managed.
	Placement Placement `json:"placement,omitempty"`
	// OverridePolicy is Replace (the default), where a cluster's own patches hide
	// the global ones as in Sveltos, or Merge, where they follow them.
	OverridePolicy OverridePolicy `json:"overridePolicy,omitempty"`
	// AzureIdentity gives the agents of Azure clusters a token: None (the default),
	// WebhookLabel, or ProjectedToken, which needs no webhook.
	AzureIdentity AzureIdentity `json:"azureIdentity,omitempty"`
	// OverridePrefix starts the names of the override ConfigMaps. The default is precast-override.
	// Give each render that applies to one management cluster a prefix of its own.
	OverridePrefix string `json:"overridePrefix,omitempty"`
	// Waves lists label selectors on clusters, first to last. A cluster is in the first wave that selects it, and the others form
	// the last one. A change restarts the agents of a wave only once those of the waves before it are healthy.
	Waves []string `json:"waves,omitempty"`
	// Agent holds settings for sveltos-agent.
	Agent AgentSettings `json:"agent,omitzero"`
	// DriftDetection holds settings for drift-detection-manager.
	DriftDetection DriftDetectionSettings `json:"driftDetection,omitzero"`
	// Applier holds settings for sveltos-applier, which runs in pull-mode clusters.
	Applier WorkloadSettings `json:"applier,omitzero"`
}

// WorkloadSettings holds the settings that all three agents have.
type WorkloadSettings struct {
	// Image replaces the built-in one. Without a tag or digest it keeps the release's digest.
	Image string `json:"image,omitempty"`
	// PatchConfigMap names the ConfigMap of global patches, in the Sveltos namespace.
	PatchConfigMap string `json:"patchConfigMap,omitempty"`
}

// AgentSettings holds settings for sveltos-agent.
type AgentSettings struct {
	WorkloadSettings `json:",inline"`

	// NATS must equal the classifier's --enable-nats-watcher.
	NATS bool `json:"nats,omitempty"`
}

// DriftDetectionSettings holds settings for drift-detection-manager.
type DriftDetectionSettings struct {
	WorkloadSettings `json:",inline"`

	// Enabled gives clusters a drift-detection-manager.
	Enabled bool `json:"enabled,omitempty"`
	// ClusterSelector is a label selector that limits which clusters get one.
	ClusterSelector string `json:"clusterSelector,omitempty"`
	// FromProfiles also gives one to each cluster that a ClusterProfile or Profile among the inputs deploys to
	// with syncMode ContinuousWithDriftDetection. Overrides mode always does so.
	FromProfiles bool `json:"fromProfiles,omitempty"`
}

// AllowedScope says which RolloutManagers a cluster accepts.
type AllowedScope string

// The values of AllowedScope.
const (
	ScopeAny       AllowedScope = "Any"
	ScopeCluster   AllowedScope = "Cluster"
	ScopeNamespace AllowedScope = "Namespace"
)

// RolloutsSettings holds settings for the Argo Rollouts installs.
type RolloutsSettings struct {
	// AllowedScope is Any (the default), Cluster or Namespace.
	AllowedScope AllowedScope `json:"allowedScope,omitempty"`
	// ClusterScopedNamespaces lists the exact namespaces that may hold a
	// cluster-scoped manager. Empty allows any.
	ClusterScopedNamespaces []string `json:"clusterScopedNamespaces,omitempty"`
	// Image is the controller's image for managers that set none.
	Image string `json:"image,omitempty"`
	// ImagePullPolicy is for managers that set none. The default is IfNotPresent.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// Env is added to each controller, unless its manager sets that name.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// ServiceMonitor adds a Prometheus ServiceMonitor, whose CRD must be installed.
	ServiceMonitor bool `json:"serviceMonitor,omitempty"`
	// AggregateRoles writes the three ClusterRoles that extend admin, edit and view. The default is true.
	// Where several renders apply to one cluster, set it to false in all but one.
	AggregateRoles *bool `json:"aggregateRoles,omitempty"`
	// OpenShiftPlugin holds settings for the OpenShift Route traffic plugin.
	OpenShiftPlugin OpenShiftPluginSettings `json:"openShiftPlugin,omitzero"`
}

// OpenShiftPluginSettings holds settings for the OpenShift Route traffic plugin.
type OpenShiftPluginSettings struct {
	// Enabled adds the plugin, which the controller downloads at every start.
	Enabled bool `json:"enabled,omitempty"`
	// Location replaces the plugin's download address.
	Location string `json:"location,omitempty"`
}
