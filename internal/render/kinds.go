package render

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/suggest"
	"precast.dev/precast/schemas"
)

// inputKind is a kind that precast generates from.
type inputKind struct {
	group, kind string
	versions    []string
	// needsNamespace says that the namespace ends up in what is generated.
	needsNamespace bool
	// goType is set for an upstream kind, which is passed through.
	goType reflect.Type
	// common says that other projects may have a kind of this name, or of one like it.
	common bool
}

var alpha = []string{"v1alpha1"}

var inputKinds = []inputKind{
	{group: schemas.SveltosGroup, kind: schemas.KindSveltosCluster, versions: []string{"v1beta1"}, needsNamespace: true, goType: reflect.TypeFor[schemas.SveltosCluster]()},
	{group: schemas.ClusterAPIGroup, kind: schemas.KindCluster, versions: []string{"v1beta2", "v1beta1"}, needsNamespace: true, common: true},
	{group: schemas.RolloutsGroup, kind: schemas.KindRolloutManager, versions: alpha, needsNamespace: true, goType: reflect.TypeFor[schemas.RolloutManager]()},
	{group: schemas.RolloutsGroup, kind: schemas.KindRolloutsManager, versions: alpha, needsNamespace: true},
	{group: schemas.Group, kind: schemas.KindRenderConfig, versions: alpha, common: true},
	{group: schemas.Group, kind: schemas.KindAdoption, versions: alpha, common: true},
	{group: schemas.Group, kind: schemas.KindRegistryPackagesProxy, versions: alpha},
	{group: schemas.Group, kind: schemas.KindControllerScope, versions: alpha, needsNamespace: true},
	{group: schemas.Group, kind: schemas.KindAdmissionPolicy, versions: alpha, common: true},
}

func (k *inputKind) apiVersion() string { return k.group + "/" + k.versions[0] }

func kindOf(id object.ID) *inputKind {
	for i := range inputKinds {
		if id.Is(inputKinds[i].group, inputKinds[i].kind) {
			return &inputKinds[i]
		}
	}
	return nil
}

// isLocalKind reports whether objects of this kind count as local-config without being marked.
func isLocalKind(id object.ID) bool {
	return id.Group == schemas.Group || id.Is("", "Node") || id.Is(schemas.RolloutsGroup, schemas.KindRolloutsManager)
}

// misfit reports an object that was meant as an input and would otherwise be passed over, pruning its agents.
func misfit(o *object.Object) (finding.Finding, bool) {
	if k := kindOf(o.ID); k != nil {
		if !slices.Contains(k.versions, strings.TrimPrefix(o.APIVersion, k.group+"/")) {
			return wrongAPIVersion(o, k), true
		}
		if k.needsNamespace && o.Namespace == "" {
			return finding.New(finding.MissingNamespace, finding.At(o, "metadata"), "has no namespace"), true
		}
		// The Sveltos generator has more to say of a cluster's name.
		if !agent.IsCluster(o.ID) && k.kind != schemas.KindRenderConfig && len(validation.IsDNS1123Subdomain(o.Name)) > 0 {
			return finding.New(finding.InvalidField, finding.At(o, "metadata", "name"), "%q is not a valid name", o.Name).
				WithFix("use lower-case letters, digits, and inner hyphens and dots"), true
		}
		return finding.Finding{}, false
	}
	for i := range inputKinds {
		if k := &inputKinds[i]; k.kind == o.Kind && (!k.common || k.isNearGroup(o)) {
			return wrongAPIVersion(o, k), true
		}
	}
	return misspeltKind(o)
}

// isNearGroup also takes an apiVersion with its group or its version left out.
func (k *inputKind) isNearGroup(o *object.Object) bool {
	return o.Group == "" || suggest.Distance(o.Group, k.group) <= 2 || k.group == schemas.Group && strings.Contains(o.Group, "precast")
}

func wrongAPIVersion(o *object.Object, k *inputKind) finding.Finding {
	return finding.New(finding.UnknownKind, finding.At(o, "apiVersion"), "precast does not read %s of %q", o.Kind, o.APIVersion).
		WithFix("write apiVersion: %s", k.apiVersion())
}

func misspeltKind(o *object.Object) (finding.Finding, bool) {
	var ownKinds []string
	for i := range inputKinds {
		k := &inputKinds[i]
		if suggest.Distance(o.Kind, k.kind) <= 2 && (!k.common || k.isNearGroup(o)) {
			return finding.New(finding.UnknownKind, finding.At(o, "kind"), "there is no kind %s", o.Kind).
				WithFix("did you mean %s, of %s?", k.kind, k.apiVersion()), true
		}
		if k.group == schemas.Group {
			ownKinds = append(ownKinds, k.kind)
		}
	}
	if o.Group != schemas.Group {
		return finding.Finding{}, false
	}
	return finding.New(finding.UnknownKind, finding.At(o, "kind"), "%s has no kind %s", schemas.Group, o.Kind).
		WithFix("%s", suggest.OneOf(o.Kind, ownKinds)), true
}
