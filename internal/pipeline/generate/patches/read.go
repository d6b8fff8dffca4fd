// Package patches applies the inputs of the kind Patch to the objects of any generator, and reports what became of them.
//
// The pipeline patches every new object before the next transformer sees it. A generator that
// needs the result itself, to derive another object from it, calls Objects or Apply.
package patches

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// Is reports whether an input is a Patch.
func Is(id object.ID) bool { return id.Is(schemas.Group, schemas.KindPatch) }

// Read returns the valid Patches among some inputs, in order of name.
func Read(inputs []*object.Object) (valid []*generate.UserPatch, findings finding.List) {
	for _, o := range sourcesAmong(inputs) {
		p, problems := read(o)
		if findings.Add(problems...); !problems.Failed() {
			valid = append(valid, p)
		}
	}
	return valid, findings
}

func sourcesAmong(inputs []*object.Object) (sources []*object.Object) {
	for _, o := range inputs {
		if Is(o.ID) {
			sources = append(sources, o)
		}
	}
	slices.SortFunc(sources, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	return sources
}

func causeOf(o *object.Object) generate.Cause {
	return generate.Cause{Kind: generate.ByPatch, Name: strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"), Place: finding.At(o, "spec", "patch")}
}

func read(o *object.Object) (*generate.UserPatch, finding.List) {
	if selector := node.Get(o.Node, "spec", "clusterSelector"); node.IsMap(selector) {
		return nil, finding.List{finding.New(finding.InvalidField, finding.At(o, "spec", "clusterSelector"), "must be text, but is a mapping").
			WithFix("write it as for kubectl: clusterSelector: %q", selectorText(selector))}
	}
	typed, findings := decode.Input[schemas.Patch](o)
	if findings.Failed() {
		return nil, findings
	}
	p, spec := &generate.UserPatch{Source: o, Cause: causeOf(o)}, typed.Spec
	var err error
	if strings.TrimSpace(spec.ClusterSelector) != "" {
		if p.Clusters, err = labels.Parse(spec.ClusterSelector); err != nil {
			findings.Add(finding.New(finding.InvalidPatch, finding.At(o, "spec", "clusterSelector"), "%q is not a selector: %v", spec.ClusterSelector, err).
				WithFix("write it as for kubectl, such as env=prod,tier in (a,b)"))
		}
	}
	if p.Template, err = patch.NewTemplate(spec.Patch, (*patch.Target)(spec.Target)); err != nil {
		place := p.Cause.Place
		if bad, ok := errors.AsType[*patch.TargetError](err); ok {
			place = finding.At(o, "spec", "target", string(bad.Part))
		}
		findings.Add(withAdvice(Finding(finding.InvalidPatch, place, "", err), spec.Patch))
	}
	return p, findings
}

// selectorText returns the text form of matchLabels and matchExpressions, or else an example.
func selectorText(n *node.Node) string {
	var written metav1.LabelSelector
	if len(decode.Into(n, &written)) == 0 {
		if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil && !selector.Empty() {
			return selector.String()
		}
	}
	return "KEY=VALUE,KEY in (A,B)"
}

// withAdvice replaces the fixes that are meant for a key of a ConfigMap, or that miss an unquoted template.
func withAdvice(f finding.Finding, body string) finding.Finding {
	switch {
	case strings.Contains(f.Message, "several YAML documents"):
		return f.WithFix("give each a Patch of its own")
	case strings.Contains(f.Message, "is empty"):
		return f.WithFix("write a list of operations or a strategic merge in spec.patch")
	case strings.Contains(body, "{{") && (strings.Contains(f.Message, "not valid YAML") || strings.Contains(f.Message, "is not text")):
		return f.WithFix("put each value that holds {{ }} in single quotes, since the patch is parsed before it is filled in")
	}
	return f
}

// Finding turns an error of the patch package into a finding at the patch's text.
func Finding(code finding.Rule, text finding.Place, prefix string, err error) finding.Finding {
	cause, ok := errors.AsType[*patch.Error](err)
	if !ok {
		return finding.New(code, text, "%s%v", prefix, err)
	}
	if text.Line > 0 {
		text.Line += cause.Line // The text is a block that starts below its key.
	}
	f := finding.New(code, text, "%s%s", prefix, cause.Message)
	f.Fix = cmp.Or(cause.Fix, f.Fix)
	return f
}
