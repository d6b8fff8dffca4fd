// Package adopt is what the importers of the generators share: it compares live objects with what imported settings render.
package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Placeholder fills the required fields of a stand-in, which is an input made up from the live objects that it led to.
const Placeholder = "stand-in"

// Paths in a live Deployment.
var (
	SelectorPath = node.Path{"spec", "selector"}
	OwnersPath   = node.Path{"metadata", "ownerReferences"}
)

// IsDeployment reports whether an object is a Deployment.
func IsDeployment(o *object.Object) bool { return o.Is("apps", "Deployment") }

// AsInput returns an object as an operator reads it: without the annotations by which a render would drop it or undo its edits.
func AsInput(o *object.Object) *object.Object {
	return o.WithNode(object.WithoutAnnotations(o.Node, func(key string) bool { return key == object.SourceAnnotation || key == object.OriginalAnnotation }))
}

// SelectorOf returns a Deployment's matchLabels, and whether they are its whole selector.
func SelectorOf(o *object.Object) (matchLabels map[string]string, whole bool) {
	selector := node.Get(o.Node, SelectorPath...)
	matchLabels = map[string]string{}
	for key, value := range node.Fields(node.Get(selector, "matchLabels")) {
		matchLabels[key] = value.Value
	}
	return matchLabels, len(node.Items(node.Get(selector, "matchExpressions"))) == 0
}

// OwnerWarning reports the Deployments with owners, other than those of a kind that the caller reports itself.
func OwnerWarning(deployments []*object.Object, exceptKind string) finding.List {
	byKind := Tally{}
	for _, o := range deployments {
		for _, owner := range node.Items(node.Get(o.Node, OwnersPath...)) {
			byKind.Add(node.Text(owner, "kind"), o.Namespace+"/"+o.Name)
		}
	}
	if delete(byKind, exceptKind); len(byKind) == 0 {
		return nil
	}
	return finding.List{finding.New(finding.OwnedLiveObject, finding.Place{}, "Deployments would be deleted with their owners, of kind %s", byKind)}
}

// Trial is what precast would apply to the management cluster under imported settings.
type Trial struct {
	Objects map[object.ID]*generate.Object
	// Failures are the render's errors as warnings, since the pins are valid all the same.
	Failures, Tolerated finding.List
}

// Try renders the inputs with pins and settings. It drops warnings, which the user's own render will report.
func Try(render generate.RenderFunc, with generate.Imported, inputs []*object.Object, tolerated ...finding.Rule) Trial {
	out := render(append(slices.Concat(inputs, with.Inputs), object.New(Config(with.Settings)), object.New(Adoption(with.Pins))))
	t := Trial{Objects: map[object.ID]*generate.Object{}}
	for _, o := range out.Objects {
		if o.Target == "" {
			t.Objects[o.ID] = o
		}
	}
	for _, f := range out.Findings {
		if f.Is(tolerated...) {
			t.Tolerated.Add(f)
		} else if f.Severity == finding.Error {
			t.Failures.Add(finding.New(finding.ImportNotCompared, f.Place, "the render fails with %s: %s", f.Code, f.Message).WithFix("%s", f.Fix))
		}
	}
	return t
}

// Adoption returns the Adoption that an import writes.
func Adoption(spec schemas.AdoptionSpec) *node.Node {
	return object.TreeOf(schemas.Adoption{TypeMeta: ownKind(schemas.KindAdoption), ObjectMeta: metav1.ObjectMeta{Name: "live"}, Spec: spec})
}

// Config returns the RenderConfig that an import writes.
func Config(spec schemas.RenderConfigSpec) *node.Node {
	return object.TreeOf(schemas.RenderConfig{TypeMeta: ownKind(schemas.KindRenderConfig), ObjectMeta: metav1.ObjectMeta{Name: "fleet"}, Spec: spec})
}

func ownKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: schemas.APIVersion, Kind: kind}
}

// Tally maps each value to the names of the objects that have it.
type Tally map[string][]string

// Add counts one object.
func (t Tally) Add(value, name string) { t[value] = append(t[value], name) }

// values are in order of frequency, and then of text.
func (t Tally) values() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(t[b]), len(t[a])), cmp.Compare(a, b))
	})
}

// MostCommon returns "" for an empty tally.
func (t Tally) MostCommon() string {
	if len(t) == 0 {
		return ""
	}
	return t.values()[0]
}

func (t Tally) String() string {
	var parts []string
	for _, value := range t.values() {
		parts = append(parts, fmt.Sprintf("%s (%s)", value, finding.Enumerate(slices.Compact(slices.Sorted(slices.Values(t[value]))))))
	}
	return strings.Join(parts, "; ")
}
