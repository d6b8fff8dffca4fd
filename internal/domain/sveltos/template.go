package sveltos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// The three agents, by the names of their images.
const (
	AgentName   = "sveltos-agent"
	DriftName   = "drift-detection-manager"
	ApplierName = "sveltos-applier"
)

// A template has these arguments without a value, which is filled in for each cluster or from the settings.
const (
	NamespaceArg       = "--cluster-namespace="
	NameArg            = "--cluster-name="
	TypeArg            = "--cluster-type="
	KubeconfigArg      = "--secret-with-kubeconfig="
	WatchNamespacesArg = "--watch-namespaces="
	VersionArg         = "--version="
)

// NATSArg is followed by false in a template, and by the value of the nats setting in an agent.
const NATSArg = "--enable-nats-watcher="

// DefaultRegistry starts the images in Sveltos' templates.
const DefaultRegistry = "docker.io"

// WatchNamespacesAnnotation on a cluster lists the namespaces that its agents watch, in releases after v1.14.
const WatchNamespacesAnnotation = "agent.projectsveltos.io/watch-namespaces"

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// ClusterArgs are the arguments whose value depends on the cluster.
var ClusterArgs = []string{NamespaceArg, NameArg, TypeArg, KubeconfigArg, WatchNamespacesArg}

// WatchNamespaces returns the value that Sveltos gives WatchNamespacesArg for a cluster.
func WatchNamespaces(cluster *object.Object) string {
	var namespaces []string
	for namespace := range strings.SplitSeq(cluster.Annotation(WatchNamespacesAnnotation), ",") {
		if namespace = strings.TrimSpace(namespace); namespace != "" {
			namespaces = append(namespaces, namespace)
		}
	}
	return strings.Join(namespaces, ",")
}

// AgentIn returns the part of a release that describes the agent of that name.
func AgentIn(release *schemas.SveltosReleaseSpec, name string) *schemas.ReleasedAgent {
	switch name {
	case DriftName:
		return &release.DriftDetection
	case ApplierName:
		return &release.Applier
	}
	return &release.Agent
}

// Repository returns the image of an agent without a tag or digest. An empty registry means the default.
func Repository(registry, agent string) string {
	return cmp.Or(registry, DefaultRegistry) + "/projectsveltos/" + agent
}

// ContainerPath returns the path of the agent's own container in a Deployment.
func ContainerPath(deployment *node.Node) node.Path {
	containers := node.Path{"spec", "template", "spec", "containers"}
	name := node.Text(deployment, "spec", "template", "metadata", "annotations", defaultContainerAnnotation)
	return containers.Index(max(0, slices.IndexFunc(node.Items(node.Get(deployment, containers...)), func(container *node.Node) bool {
		return node.Text(container, "name") == name
	})))
}

// Origin is what is known of the install that a live agent comes from. It is empty for one of Sveltos' manifests.
type Origin struct {
	// Registry is the controller's --registry. An image from any other place is taken to be a patch's, and stays in the template.
	Registry string
	// Cluster, if set, is the agent's cluster. A --watch-namespaces that its annotation does not explain then stays in the template.
	Cluster *object.Object
}

// Extracted is a template, and the values that were taken out of a Deployment to make it.
type Extracted struct {
	// Agent is AgentName, DriftName or ApplierName.
	Agent string
	// Version is the value of --version. Digest is "" if the image has none, or is not Sveltos' own.
	Version, Digest string
	NATS            bool
	// Template has Placement and Deployment set. The caller adds the patches that it holds, and its companions.
	Template schemas.AgentTemplate
}

// ExtractTemplate turns one of Sveltos' agent Deployments into a template. It takes the Deployment in one of
// Sveltos' manifests, or a live agent that has been reduced to the fields that FieldManager owns.
func ExtractTemplate(deployment *node.Node, origin Origin) (Extracted, error) {
	agent, placement := classify(deployment)
	if agent == "" {
		return Extracted{}, errors.New("it is not the Deployment of sveltos-agent, drift-detection-manager or sveltos-applier")
	}
	e := Extracted{Agent: agent, Template: schemas.AgentTemplate{Placement: placement}}
	path := ContainerPath(deployment)
	args := argumentsOf(node.Get(deployment, path...))
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, NameArg) }) {
		return Extracted{}, fmt.Errorf("it has no %s argument, so it does not serve one cluster", strings.TrimSuffix(NameArg, "="))
	}
	n := node.With(deployment, e.blankArguments(args, origin), path.Child("args")...)
	if digest, isOwn := strings.CutPrefix(node.Text(n, path.Child("image")...), Repository(origin.Registry, agent)+"@"); isOwn {
		e.Digest, n = digest, node.With(n, node.String(Repository("", agent)), path.Child("image")...)
	}
	e.Template.Deployment = node.JSON(withoutDefaults(withoutIdentity(n, placement)))
	return e, nil
}

// classify goes by what a patch is least likely to have changed. It returns "" for any other Deployment.
func classify(deployment *node.Node) (agent string, placement schemas.Placement) {
	container := node.Get(deployment, ContainerPath(deployment)...)
	args, placement := argumentsOf(container), schemas.PlacementManaged
	feature := node.Text(deployment, "metadata", "labels", LabelFeature)
	if slices.Contains(args, "--current-cluster=management-cluster") || node.Text(deployment, "metadata", "labels", LabelClusterName) != "" {
		placement = schemas.PlacementManagement
	}
	if feature == FeatureDrift {
		feature = DriftName
	}
	for _, hint := range []string{feature, node.Text(deployment, "spec", "template", "spec", "serviceAccountName"), node.Text(container, "image")} {
		for _, name := range []string{AgentName, DriftName, ApplierName} {
			if strings.Contains(hint, name) {
				return name, placement
			}
		}
	}
	return "", placement
}

func argumentsOf(container *node.Node) []string {
	var args []string
	for _, arg := range node.Items(node.Get(container, "args")) {
		args = append(args, arg.Value)
	}
	return args
}

// blankArguments takes the value out of the first argument of each flag that is filled in. A repeated flag was added by a patch.
func (e *Extracted) blankArguments(args []string, origin Origin) *node.Node {
	isManifest := slices.Contains(args, NameArg)
	seen := map[string]bool{}
	blanked := make([]*node.Node, len(args))
	for i, arg := range args {
		flag, value, hasValue := strings.Cut(arg, "=")
		flag += "="
		switch {
		case seen[flag] || !hasValue:
		case flag == WatchNamespacesArg && origin.Cluster != nil && value != WatchNamespaces(origin.Cluster):
		case slices.Contains(ClusterArgs, flag):
			arg = flag
		case flag == VersionArg:
			e.Version, arg = value, flag
		case flag == NATSArg:
			e.NATS, arg = value == "true", flag+"false"
		case arg == "--v=5" && isManifest && e.Agent != ApplierName:
			arg = "--v=0" // Sveltos' controllers lower the verbosity when they fill in the manifest.
		}
		seen[flag], blanked[i] = true, node.String(arg)
	}
	return node.List(blanked...)
}

// withoutIdentity removes what names the install or the cluster, and the metadata that the API server adds.
func withoutIdentity(n *node.Node, placement schemas.Placement) *node.Node {
	metadata := node.Map()
	for key, value := range node.Fields(node.Get(n, "metadata")) {
		if key == "labels" || key == "annotations" || key == "name" && placement == schemas.PlacementManaged {
			metadata = node.With(metadata, value, key)
		}
	}
	n = node.Map(node.String("apiVersion"), node.String("apps/v1"), node.String("kind"), node.String("Deployment"),
		node.String("metadata"), metadata, node.String("spec"), node.Get(n, "spec"))
	n = node.Without(n, "metadata", "labels", LabelProvider)
	if placement == schemas.PlacementManagement {
		for _, label := range []string{LabelControlPlane, LabelClusterName, LabelClusterNamespace, LabelClusterType, LabelFeature} {
			n = node.Without(node.Without(n, "metadata", "labels", label), "spec", "template", "metadata", "labels", label)
		}
		n = node.Without(n, "spec", "selector")
	}
	for _, path := range []node.Path{{"metadata", "labels"}, {"metadata", "annotations"}, {"metadata"}, {"spec", "template", "metadata", "labels"}} {
		n = withoutValue(n, "{}", path...)
	}
	return n
}

// withoutDefaults removes the values that Sveltos' serialiser and the API server put into fields that Sveltos owns as a whole.
func withoutDefaults(n *node.Node) *node.Node {
	n = withoutValue(n, `{}`, "spec", "strategy")
	n = withoutValue(n, `{"type":"RollingUpdate","rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"}}`, "spec", "strategy")
	n = withoutValue(n, `null`, "spec", "template", "metadata", "creationTimestamp")
	return node.Rewrite(n, func(source *node.Node) *node.Node {
		return withoutValue(withoutValue(source, `"0"`, "resourceFieldRef", "divisor"), `"v1"`, "fieldRef", "apiVersion")
	}, "spec", "template", "spec", "containers", node.Each, "env", node.Each, "valueFrom")
}

func withoutValue(n *node.Node, valueJSON string, path ...string) *node.Node {
	if value := node.Get(n, path...); value != nil && node.Equal(value, node.FromValidJSON([]byte(valueJSON))) {
		return node.Without(n, path...)
	}
	return n
}
