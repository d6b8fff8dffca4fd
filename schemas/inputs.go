package schemas

// When says whether a behaviour is on, off, or chosen from the circumstances.
type When string

// The values of When.
const (
	Auto   When = "Auto"
	Always When = "Always"
	Never  When = "Never"
)

// InputSettings says which files and objects are read, and who owns them.
type InputSettings struct {
	// Exclude lists files and folders that are not read, as gitignore patterns from this file's folder.
	Exclude []string `json:"exclude,omitempty"`
	// Namespace is for namespaced inputs that name none. Under Argo CD the default is the destination's.
	Namespace string `json:"namespace,omitempty"`
	// Kustomize is Auto (the default), which builds a folder as kustomize would when its
	// kustomization, a base or a component lists precast; Always; or Never.
	Kustomize When `json:"kustomize,omitempty"`
	// External selects inputs that exist in the cluster and belong to another tool.
	// They are read and never written, like those annotated precast.dev/external: "true".
	External []InputSelector `json:"external,omitempty"`
	// ProtectClusters marks the clusters in the output so that Argo CD, Flux, Helm and kpt never delete them.
	// It is Auto (the default), which does so in Overrides mode, in a shard and under Argo CD; Always; or Never.
	ProtectClusters When `json:"protectClusters,omitempty"`
}

// InputSelector selects the inputs that match every field that is set.
type InputSelector struct {
	// Kind is the object's kind, such as ConfigMap or Cluster.
	Kind string `json:"kind,omitempty"`
	// Namespace is the object's namespace. A * matches any text.
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name. A * matches any text.
	Name string `json:"name,omitempty"`
	// LabelSelector selects by the object's labels, such as env=prod.
	LabelSelector string `json:"labelSelector,omitempty"`
}
