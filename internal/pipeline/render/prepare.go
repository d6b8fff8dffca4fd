package render

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// preparer applies the settings below spec.inputs to each object, before any generator sees it.
type preparer struct {
	in       *generate.Inputs
	external *External
	// namespace is the default for namespaced inputs, or "".
	namespace string
	scopes    kinds.Scopes
}

func newPreparer(in *generate.Inputs, objects []*object.Object, opts Options, findings *finding.List) preparer {
	p := preparer{in: in, namespace: cmp.Or(opts.Namespace, in.Settings.Inputs.Namespace, opts.DestinationNamespace), scopes: kinds.NewScopes(objects)}
	if p.namespace != "" && len(validation.IsDNS1123Label(p.namespace)) > 0 {
		place := in.Setting("inputs", "namespace")
		if p.namespace != in.Settings.Inputs.Namespace {
			place = finding.Place{Field: "namespace"}
		}
		findings.Add(finding.New(finding.InvalidField, place, "%q is not a valid namespace", p.namespace).
			WithFix("use at most 63 lower-case letters, digits and inner hyphens"))
		p.namespace = "default" // Or every input without one would be reported too.
	}
	in.Namespace = p.namespace
	var problems finding.List
	p.external, problems = NewExternal(in.Config, in.Settings.Inputs.External)
	findings.Add(problems...)
	return p
}

func (p preparer) prepareAll(objects []*object.Object, findings *finding.List) []*object.Object {
	prepared := mapObjects(objects, findings, func(o *object.Object, findings *finding.List) *object.Object {
		items, _ := input.Unwrap(o)
		for _, item := range items {
			if needs := p.prepare(item, new(finding.List)); needs.External || needs.ID != item.ID && registry.KindOf(item.ID) != nil {
				findings.Add(editInsideList(item))
			}
		}
		return p.prepare(o, findings)
	})
	for i, selector := range p.external.selectors {
		if selector != nil && !p.in.Live && !slices.ContainsFunc(prepared, selector.matches) {
			findings.Add(finding.New(finding.ExternalMatchedNothing, p.in.Setting("inputs", "external", strconv.Itoa(i)), "selects none of the inputs"))
		}
	}
	return prepared
}

func (p preparer) prepare(o *object.Object, findings *finding.List) *object.Object {
	if o.IsHostFile() {
		return o
	}
	if o.Namespace == "" && p.namespace != "" && node.IsMap(node.Get(o.Node, "metadata")) && p.isNamespaced(o.ID) {
		o = o.WithNode(node.With(o.Node, node.String(p.namespace), "metadata", "namespace"))
		o.Namespace = p.namespace
	}
	if mark := o.Annotation(object.ExternalAnnotation); mark != "" && mark != "true" && mark != "false" {
		findings.Add(finding.New(finding.InvalidField, finding.At(o, "metadata", "annotations", object.ExternalAnnotation),
			"%q is neither true nor false", mark).WithFix(`write "true" or "false"`))
	}
	if p.external.Matches(o) {
		marked := *o
		marked.External = true
		o = &marked
	}
	return asKubectlReads(o, findings)
}

// isNamespaced is false for a kind of unknown scope, whose namespace is left to the tool that applies it.
func (p preparer) isNamespaced(id object.ID) bool {
	if k := registry.KindOf(id); k != nil {
		return k.Namespaced
	}
	return p.scopes.OfKind(id) == kinds.Namespaced && id.Kind != "List"
}
