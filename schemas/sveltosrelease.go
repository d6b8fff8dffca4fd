package schemas

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SveltosRelease holds the templates and image digests of one Sveltos release's agents. Its name is the release, such as v1.15.0.
// It is used when spec.sveltos.version has that value, and wins over what is built in. precast import writes it.
type SveltosRelease struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the agents. What it leaves out comes from the built-in release of that name, or else is guessed, with a warning.
	Spec SveltosReleaseSpec `json:"spec"`
}

// SveltosReleaseSpec describes the three agents of a release.
type SveltosReleaseSpec struct {
	// Agent describes sveltos-agent.
	Agent ReleasedAgent `json:"agent,omitzero"`
	// DriftDetection describes drift-detection-manager.
	DriftDetection ReleasedAgent `json:"driftDetection,omitzero"`
	// Applier describes sveltos-applier, whose placement is always Managed.
	Applier ReleasedAgent `json:"applier,omitzero"`
}

// ReleasedAgent describes one agent of a release.
type ReleasedAgent struct {
	// Digest is that of the image that Sveltos runs, as sha256:HEX. Without one the release's tag is used, with a warning.
	Digest string `json:"digest,omitempty"`
	// Templates has one template for each placement, or several if they hold patches.
	// A cluster's agent is built from the first one of its placement that holds only patches that this agent gets.
	Templates []AgentTemplate `json:"templates,omitempty"`
}

// AgentTemplate is an agent's objects for one placement, without what depends on the cluster or on the settings.
type AgentTemplate struct {
	// Placement is Management or Managed.
	Placement Placement `json:"placement"`
	// Patches lists the patches that Deployment already holds, because it was taken from a patched fleet.
	// They are not applied again, and cannot be changed or removed while this template is used.
	Patches []HeldPatch `json:"patches,omitempty"`
	// Deployment is a whole apps/v1 Deployment. precast sets its namespace, and for Management also its name,
	// the control-plane label and selector, and the four discovery labels, so these are left out.
	// The agent's container is the one that the kubectl.kubernetes.io/default-container annotation names, or else the first.
	// There, these arguments are filled in if they end in "=": --cluster-namespace=, --cluster-name=, --cluster-type=,
	// --secret-with-kubeconfig=, --watch-namespaces= and --version=; and --enable-nats-watcher=false follows the nats setting.
	// An image with neither tag nor digest gets the digest, and the registry setting in place of a leading docker.io.
	Deployment json.RawMessage `json:"deployment"`
	// Companions are the Namespace, RBAC and Service that a managed cluster gets with the Deployment, at most one of each kind, without patches.
	// precast sets the Namespace's name, and the namespace of the others and of ServiceAccount subjects. The default is the built-in ones.
	Companions []json.RawMessage `json:"companions,omitempty"`
}

// HeldPatch is one key of a patch ConfigMap that a template already holds. A patch with the same key and content is the same patch.
type HeldPatch struct {
	// ConfigMap is where the patch was found, as NAMESPACE/NAME. It is used in messages.
	ConfigMap string `json:"configMap,omitempty"`
	// Key is the key in the ConfigMap's data.
	Key string `json:"key"`
	// Content is that key's value.
	Content string `json:"content"`
}
