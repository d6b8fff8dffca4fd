package patch

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Target says which objects a patch is for. An empty part matches everything. The selectors
// are label selectors; the other parts are regular expressions for the whole value.
type Target struct {
	Group, Version, Kind, Namespace, Name string
	LabelSelector, AnnotationSelector     string
}

// TargetPart is the name of a field of a target.
type TargetPart string

// The parts of a target, in the order in which they are matched.
const (
	PartGroup              TargetPart = "group"
	PartVersion            TargetPart = "version"
	PartKind               TargetPart = "kind"
	PartNamespace          TargetPart = "namespace"
	PartName               TargetPart = "name"
	PartLabelSelector      TargetPart = "labelSelector"
	PartAnnotationSelector TargetPart = "annotationSelector"
)

// TargetParts are in the order in which they are matched.
var TargetParts = []TargetPart{
	PartGroup, PartVersion, PartKind, PartNamespace, PartName, PartLabelSelector, PartAnnotationSelector,
}

// Value returns one part as written.
func (t Target) Value(part TargetPart) string {
	if field := t.field(part); field != nil {
		return *field
	}
	return ""
}

func (t *Target) field(part TargetPart) *string {
	switch part {
	case PartGroup:
		return &t.Group
	case PartVersion:
		return &t.Version
	case PartKind:
		return &t.Kind
	case PartNamespace:
		return &t.Namespace
	case PartName:
		return &t.Name
	case PartLabelSelector:
		return &t.LabelSelector
	case PartAnnotationSelector:
		return &t.AnnotationSelector
	}
	return nil
}

// Subject is what a target looks at in an object.
type Subject struct {
	Group, Version, Kind, Namespace, Name string
	Labels, Annotations                   labels.Labels
}

// SubjectOf reads an object once, for any number of targets.
func SubjectOf(n *node.Node) Subject {
	metadata, apiVersion := node.Get(n, "metadata"), node.Text(n, "apiVersion")
	return Subject{
		Group: object.Group(apiVersion), Version: object.Version(apiVersion), Kind: node.Text(n, "kind"),
		Namespace: node.Text(metadata, "namespace"), Name: node.Text(metadata, "name"),
		Labels: object.Labels{Node: node.Get(metadata, "labels")}, Annotations: object.Labels{Node: node.Get(metadata, "annotations")},
	}
}

// Mismatch returns the first part of the target that the object n fails, or "" if it matches.
func (p *Patch) Mismatch(n *node.Node) TargetPart { return p.MismatchOf(new(SubjectOf(n))) }

// MismatchOf is Mismatch for an object that has been read.
func (p *Patch) MismatchOf(s *Subject) TargetPart {
	switch m := &p.matcher; {
	case !m.group.matches(s.Group):
		return PartGroup
	case !m.version.matches(s.Version):
		return PartVersion
	case !m.kind.matches(s.Kind):
		return PartKind
	case !m.matchesNamespace(s.Namespace, s.Kind):
		return PartNamespace
	case !m.name.matches(s.Name):
		return PartName
	case m.labels != nil && !m.labels.Matches(s.Labels):
		return PartLabelSelector
	case m.annotations != nil && !m.annotations.Matches(s.Annotations):
		return PartAnnotationSelector
	}
	return ""
}

// Nearness ranks how near an object comes to matching: a later part is nearer, and a wrong value is nearer than a missing key.
func (p *Patch) Nearness(s *Subject) int {
	switch part := p.MismatchOf(s); part {
	case "":
		return 2 * len(TargetParts)
	case PartLabelSelector:
		return 2*slices.Index(TargetParts, part) + SelectorNearness(p.matcher.labels, s.Labels)
	case PartAnnotationSelector:
		return 2*slices.Index(TargetParts, part) + SelectorNearness(p.matcher.annotations, s.Annotations)
	default:
		return 2 * slices.Index(TargetParts, part)
	}
}

// SelectorNearness is 1 if the labels fail a requirement by the value of its key, and else 0.
func SelectorNearness(selector labels.Selector, present labels.Labels) int {
	requirements, _ := selector.Requirements()
	for i := range requirements {
		if r := &requirements[i]; present.Has(r.Key()) && !r.Matches(present) {
			return 1
		}
	}
	return 0
}

// matcher is a compiled Target. Its zero value matches everything.
type matcher struct {
	target                                Target
	group, version, kind, namespace, name pattern
	labels, annotations                   labels.Selector
}

func defaultMatcher() matcher { return kindMatcher("apps", "Deployment") }

func kindMatcher(group, kind string) matcher {
	return matcher{target: Target{Group: group, Kind: kind}, group: pattern{literal: group}, kind: pattern{literal: kind}}
}

// ForKind returns the patch with a target of every object of one kind.
func (p *Patch) ForKind(group, kind string) *Patch {
	changed := *p
	changed.matcher = kindMatcher(group, kind)
	return &changed
}

func (m *matcher) set(part TargetPart, value string) (err error) {
	*m.target.field(part) = value
	switch part {
	case PartGroup:
		m.group, err = compilePattern(value)
	case PartVersion:
		m.version, err = compilePattern(value)
	case PartKind:
		m.kind, err = compilePattern(value)
	case PartNamespace:
		m.namespace, err = compilePattern(value)
	case PartName:
		m.name, err = compilePattern(value)
	case PartLabelSelector:
		m.labels, err = labels.Parse(value)
	case PartAnnotationSelector:
		m.annotations, err = labels.Parse(value)
	}
	return err
}

// invalidPart explains an error of matcher.set.
func invalidPart(part TargetPart, value string, cause error, line int) error {
	if bad, ok := errors.AsType[*syntax.Error](cause); ok {
		message := fmt.Sprintf("target.%s %q is not a regular expression: %s", part, value, bad.Code)
		return &Error{message, "write .* for any text, or leave the field out to match everything", line}
	}
	message := fmt.Sprintf("target.%s %q is not a selector: %v", part, value, cause)
	return &Error{message, "write it as for kubectl, such as team=platform,env in (dev,test)", line}
}

// matchesNamespace tests an absent namespace twice: upstream's filter sees it empty, and kustomize sees a placeholder.
func (m *matcher) matchesNamespace(namespace, kind string) bool {
	switch {
	case namespace != "" || m.target.Namespace == "":
		return m.namespace.matches(namespace)
	case kind == "Namespace" || strings.HasPrefix(kind, "ClusterRole"):
		return m.namespace.matches("") && m.namespace.matches("_non_namespaceable_")
	}
	return m.namespace.matches("") && m.namespace.matches("default")
}

// pattern matches a whole value. Its zero value matches everything.
type pattern struct {
	literal    string
	expression *regexp.Regexp
}

func compilePattern(text string) (pattern, error) {
	if regexp.QuoteMeta(text) == text {
		return pattern{literal: text}, nil
	}
	// Alone first, because the brackets below would make a)|(b valid.
	if _, err := syntax.Parse(text, syntax.Perl); err != nil {
		return pattern{}, err
	}
	expression, err := regexp.Compile("^(?:" + text + ")$")
	return pattern{expression: expression}, err
}

func (p pattern) matches(value string) bool {
	if p.expression != nil {
		return p.expression.MatchString(value)
	}
	return p.literal == "" || p.literal == value
}
