package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// checkInputKind reports an object that was meant as an input but cannot be read as one.
// Passing it over in silence would prune all that was generated for it.
func checkInputKind(o *object.Object, known []generate.Kind) (finding.Finding, bool) {
	if k := registry.KindOf(o.ID); k != nil {
		return checkKnownKind(o, *k)
	}
	for _, k := range known {
		if k.Name == o.Kind && mayBeMeant(k, o) {
			return wrongAPIVersion(o, k), true
		}
	}
	return checkMisspeltKind(o, known)
}

func checkKnownKind(o *object.Object, k generate.Kind) (finding.Finding, bool) {
	switch {
	case !slices.Contains(k.Versions, strings.TrimPrefix(o.APIVersion, k.Group+"/")):
		return wrongAPIVersion(o, k), true
	case k.Namespaced && o.Namespace == "":
		return finding.New(finding.MissingNamespace, finding.At(o, "metadata"), "has no namespace"), true
	case fleet.IsCluster(o.ID) || k.Name == schemas.KindRenderConfig:
		// A cluster's name has stricter rules, which its generator checks. A RenderConfig's names nothing.
	case len(validation.IsDNS1123Subdomain(o.Name)) > 0:
		return finding.New(finding.InvalidField, finding.At(o, "metadata", "name"), "%q is not a valid name", o.Name).
			WithFix("use lower-case letters, digits, and inner hyphens and dots"), true
	}
	return finding.Finding{}, false
}

// mayBeMeant is false for another project's kind of a like name. An apiVersion with its group or its version left out may be meant.
func mayBeMeant(k generate.Kind, o *object.Object) bool {
	return !k.Common || o.Group == "" || text.Distance(o.Group, k.Group) <= 2 || k.Group == schemas.Group && strings.Contains(o.Group, "precast")
}

func wrongAPIVersion(o *object.Object, k generate.Kind) finding.Finding {
	return finding.New(finding.UnknownKind, finding.At(o, "apiVersion"), "precast does not read %s of %q", o.Kind, o.APIVersion).
		WithFix("write apiVersion: %s", k.APIVersion())
}

func checkMisspeltKind(o *object.Object, known []generate.Kind) (finding.Finding, bool) {
	var ownKinds []string
	for _, k := range known {
		if text.Distance(o.Kind, k.Name) <= 2 && mayBeMeant(k, o) {
			return finding.New(finding.UnknownKind, finding.At(o, "kind"), "there is no kind %s", o.Kind).
				WithFix("did you mean %s, of %s?", k.Name, k.APIVersion()), true
		}
		if k.Group == schemas.Group {
			ownKinds = append(ownKinds, k.Name)
		}
	}
	if o.Group != schemas.Group {
		return finding.Finding{}, false
	}
	return finding.New(finding.UnknownKind, finding.At(o, "kind"), "%s has no kind %s", schemas.Group, o.Kind).
		WithFix("%s", text.OneOf(o.Kind, ownKinds)), true
}
