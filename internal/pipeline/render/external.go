package render

import (
	"path"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// External tells the inputs that exist in the cluster and belong to another tool.
type External struct {
	// selectors has nil for an entry that is invalid.
	selectors []*inputSelector
}

type inputSelector struct {
	schemas.InputSelector
	labels labels.Selector
}

// NewExternal compiles the setting inputs.external of a RenderConfig.
func NewExternal(config *object.Object, entries []schemas.InputSelector) (*External, finding.List) {
	e := &External{selectors: make([]*inputSelector, len(entries))}
	var findings finding.List
	for i, entry := range entries {
		at := func(field ...string) finding.Place {
			return finding.At(config, node.Path{"spec", "inputs", "external", strconv.Itoa(i)}.Child(field...)...)
		}
		selector, err := labels.Parse(entry.LabelSelector)
		_, badNamespace := path.Match(entry.Namespace, "")
		_, badName := path.Match(entry.Name, "")
		switch {
		case entry == schemas.InputSelector{}:
			findings.Add(finding.New(finding.InvalidField, at(), "the entry is empty, and would select every input").
				WithFix("set kind, namespace, name or labelSelector"))
		case err != nil:
			findings.Add(finding.New(finding.InvalidField, at("labelSelector"), "%v", err).WithFix("write a label selector, such as env=prod,tier in (a,b)"))
		case badNamespace != nil || badName != nil:
			findings.Add(finding.New(finding.InvalidField, at(), "the name or the namespace is a malformed pattern").WithFix("write it out, with * for any text"))
		default:
			e.selectors[i] = &inputSelector{InputSelector: entry, labels: selector}
		}
	}
	return e, findings
}

// Matches reports whether the object is external. Its own annotation, "true" or "false", wins over the setting.
// precast's own kinds exist in no cluster, and so are never external.
func (e *External) Matches(o *object.Object) bool {
	if o.Group == schemas.Group {
		return false
	} else if mark := o.Annotation(object.ExternalAnnotation); mark != "" {
		return mark != "false"
	}
	return slices.ContainsFunc(e.selectors, func(s *inputSelector) bool { return s != nil && s.matches(o) })
}

func (s *inputSelector) matches(o *object.Object) bool {
	return (s.Kind == "" || s.Kind == o.Kind) && fitsPattern(s.Namespace, o.Namespace) && fitsPattern(s.Name, o.Name) &&
		s.labels.Matches(object.Labels{Node: node.Get(o.Node, "metadata", "labels")})
}

func fitsPattern(pattern, text string) bool {
	fits, _ := path.Match(pattern, text) // NewExternal has refused a bad pattern.
	return fits || pattern == ""
}
