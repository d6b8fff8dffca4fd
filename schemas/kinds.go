// Package schemas holds the Go types of every kind that precast reads.
// Their field comments are the descriptions in the JSON Schemas beside them.
package schemas

// The API group and version of precast's own kinds.
const (
	Group      = "precast.dev"
	APIVersion = Group + "/v1alpha1"
)

// The API groups of the upstream kinds.
const (
	SveltosGroup    = "lib.projectsveltos.io"
	ClusterAPIGroup = "cluster.x-k8s.io"
	RolloutsGroup   = "argoproj.io"
)

// The kinds that precast reads.
const (
	KindRenderConfig          = "RenderConfig"
	KindAdoption              = "Adoption"
	KindRegistryPackagesProxy = "RegistryPackagesProxy"
	KindControllerScope       = "ControllerScope"
	KindSveltosRelease        = "SveltosRelease"
	KindSveltosCluster        = "SveltosCluster"
	KindCluster               = "Cluster"
	KindRolloutManager        = "RolloutManager"
	// KindRolloutsManager is a common misspelling, read as RolloutManager with a warning.
	KindRolloutsManager = "RolloutsManager"
)
