package schemas

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KindPatch is the kind of a Patch.
const KindPatch = "Patch"

// Patch changes generated objects. Patches apply in order of name, after Sveltos' own patch ConfigMaps.
type Patch struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec selects the objects, and says how to change them.
	Spec PatchSpec `json:"spec"`
}

// PatchSpec selects generated objects, and says how to change them.
type PatchSpec struct {
	// ClusterSelector is a label selector on the clusters' own labels, such as env=prod. With it, only objects generated for a cluster match.
	ClusterSelector string `json:"clusterSelector,omitempty"`
	// Target selects among the generated objects. Without it, every Deployment matches; if it is empty, every object does.
	Target *PatchTarget `json:"target,omitempty"`
	// Patch is a JSON 6902 patch or a strategic merge. Its string values are Go templates, in which .Cluster is the cluster object.
	Patch string `json:"patch"`
}

// PatchTarget selects objects as in Sveltos' patches. A field that is left out matches everything.
type PatchTarget struct {
	// Group is a regular expression for the whole API group.
	Group string `json:"group,omitempty"`
	// Version is a regular expression for the whole API version, without its group.
	Version string `json:"version,omitempty"`
	// Kind is a regular expression for the whole kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is a regular expression for the whole namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name is a regular expression for the whole name.
	Name string `json:"name,omitempty"`
	// LabelSelector selects by the object's own labels, not those of its cluster or its pods.
	LabelSelector string `json:"labelSelector,omitempty"`
	// AnnotationSelector selects by the object's own annotations.
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
