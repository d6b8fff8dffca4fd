package sveltos

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// variant holds the values in an agent's template that depend on the release and on the flags of Sveltos' controllers.
type variant struct {
	version, digest, namespace, registry string
	nats                                 bool
}

// imageVersion returns what follows the repository in the image that Sveltos runs.
func (v variant) imageVersion() string {
	if v.digest != "" {
		return "@" + v.digest
	}
	return ":" + v.version
}

var (
	podPath       = node.Path{"spec", "template", "spec"}
	podLabelsPath = node.Path{"spec", "template", "metadata", "labels"}
)

// template is one schemas.AgentTemplate, given or built in, prepared for the run's settings.
type template struct {
	// key tells the templates of one component apart.
	key       string
	placement schemas.Placement
	// release is the SveltosRelease that supplies the template at releasePath, or nil for a built-in one.
	release     *object.Object
	releasePath node.Path
	// isGuess is true for a built-in template that stands in for that of another release.
	isGuess bool

	deployment      *node.Node
	containerPath   node.Path
	container       string
	managedName     string
	givenCompanions []*node.Node
	heldPatches     []heldPatch
	// unfilled are the arguments without a value that precast has no value for.
	unfilled []string

	// configured is the Deployment with the run's settings.
	configured *node.Node
	drafts     parallel.Cache[draftKey, *draft]
	companions []*node.Node
	// imagePatch implements the image setting, which Sveltos has no flag for. It may be nil.
	imagePatch *namedPatch
}

// newTemplate takes data that checkRelease has accepted.
func (c *component) newTemplate(data schemas.AgentTemplate, release *object.Object, index int) *template {
	n := node.FromValidJSON(data.Deployment)
	t := &template{
		key: string(data.Placement) + strconv.Itoa(index), placement: data.Placement,
		release: release, releasePath: node.Path{"spec", c.setting, "templates"}.Index(index),
		isGuess:    release == nil && !sveltos.IsBuiltIn(c.settings.Version),
		deployment: n, containerPath: sveltos.ContainerPath(n), managedName: cmp.Or(node.Text(n, "metadata", "name"), sveltos.Account(c.name)),
	}
	t.container = node.Text(n, t.containerPath.Child("name")...)
	t.heldPatches = t.readHeldPatches(data.Patches)
	for _, companion := range data.Companions {
		t.givenCompanions = append(t.givenCompanions, node.FromValidJSON(companion))
	}
	v := c.variant()
	t.configured = t.withSettings(v)
	for _, arg := range t.arguments(t.configured) {
		if isEmptyFlag(arg.Value) && !slices.Contains(sveltos.ClusterArgs, arg.Value) {
			t.unfilled = append(t.unfilled, arg.Value)
		}
	}
	if t.placement == schemas.PlacementManaged {
		t.companions = t.companionsIn(v.namespace, c.kind)
	}
	if c.image != c.sveltosImage() {
		t.imagePatch = sharedPatch(c.settings.cause(c.setting, "image"), add(node.String(c.image), t.containerPath.Child("image")))
	}
	return t
}

func isEmptyFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && strings.Index(arg, "=") == len(arg)-1
}

func (t *template) arguments(deployment *node.Node) []*node.Node {
	return node.Items(node.Get(deployment, t.containerPath.Child("args")...))
}

// place returns where a field of a given template is.
func (t *template) place(path ...string) finding.Place {
	return finding.At(t.release, t.releasePath.Child(path...)...)
}

// withSettings returns the Deployment without its per-cluster values, exactly as Sveltos passes it to the
// patches. Empty fields are kept, because a JSON patch can tell them from missing ones.
func (t *template) withSettings(v variant) *node.Node {
	n := node.With(t.deployment, node.String(t.managedName), "metadata", "name")
	n = node.With(n, node.String(v.namespace), "metadata", "namespace")
	n = node.Rewrite(n, func(image *node.Node) *node.Node { return node.String(t.imageFor(image.Value, v)) }, t.containerPath.Child("image")...)
	n = node.Rewrite(n, func(arg *node.Node) *node.Node {
		switch {
		case arg.Value == sveltos.VersionArg:
			return node.String(sveltos.VersionArg + v.version)
		case arg.Value == sveltos.NATSArg+"false" && v.nats:
			return node.String(sveltos.NATSArg + "true")
		}
		return arg
	}, t.containerPath.Child("args", node.Each)...)
	if t.placement == schemas.PlacementManaged {
		return n
	}
	// Sveltos passes a centralized agent through the Go type of a Deployment, which adds these.
	n = node.Rewrite(n, func(source *node.Node) *node.Node {
		return withDefault(source, noDivisor, "resourceFieldRef", "divisor")
	},
		podPath.Child("containers", node.Each, "env", node.Each, "valueFrom")...)
	return node.With(withDefault(n, node.Map(), "spec", "strategy"), node.Map(), "status")
}

func (t *template) imageFor(image string, v variant) string {
	parsed, _ := reference.Parse(image) // Validation reports a bad image, in the agent.
	if named, ok := parsed.(reference.Named); ok && reference.IsNameOnly(named) {
		image += v.imageVersion()
	} else if len(t.heldPatches) > 0 {
		return image // A patch has set it, and Sveltos replaces the registry before it patches.
	}
	if path, isDefault := strings.CutPrefix(image, sveltos.DefaultRegistry+"/"); isDefault && v.registry != "" {
		return v.registry + "/" + path
	}
	return image
}

// companionsIn returns the objects that a managed cluster gets with the Deployment.
func (t *template) companionsIn(namespace string, k *kind) []*node.Node {
	if t.givenCompanions == nil {
		return k.builtInCompanions(namespace)
	}
	value := node.String(namespace)
	companions := make([]*node.Node, len(t.givenCompanions))
	for i, n := range t.givenCompanions {
		switch kind := node.Text(n, "kind"); {
		case kind == "Namespace":
			n = node.With(n, value, "metadata", "name")
		case kind != "ClusterRole" && kind != "ClusterRoleBinding":
			n = node.With(n, value, "metadata", "namespace")
		}
		companions[i] = node.Rewrite(n, func(subject *node.Node) *node.Node {
			if node.Text(subject, "kind") != "ServiceAccount" {
				return subject
			}
			return node.With(subject, value, "namespace")
		}, "subjects", node.Each)
	}
	return companions
}
