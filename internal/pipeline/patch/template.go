package patch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

// Template is a patch whose string values may hold {{ }}. They are filled in after parsing, so data can never add structure.
// Its Patch has the templates' own text as values.
type Template struct {
	*Patch
	slots []slot
}

// slot is one string value that is a template.
type slot struct {
	value    *node.Node
	template *template.Template
	line     int
	// accepts is nil unless the value lands in a field whose validity depends on nothing else.
	accepts func(string) bool
	// namesItem says that the value may tell which item of a list is meant.
	namesItem bool
}

// NewTemplate compiles bare patch text, for Deployments if target is nil. An error in the target is a TargetError.
// Its removes are judged by the object as it is at their turn, so they can remove what an earlier patch added.
func NewTemplate(body string, target *Target) (*Template, error) {
	if len(body) > maxText {
		return nil, &Error{Message: "the patch is larger than 1 MiB", Fix: "shorten it"}
	}
	t := &Template{Patch: &Patch{body: body, matcher: defaultMatcher(), removesFromCurrent: true}}
	if target != nil {
		t.matcher = matcher{}
		for _, part := range TargetParts {
			if err := t.matcher.set(part, target.Value(part)); err != nil {
				return nil, &TargetError{Part: part, Err: invalidPart(part, target.Value(part), err, 0)}
			}
		}
	}
	if err := t.readBody(origin{firstLine: 1}); err != nil {
		return nil, err
	}
	return t, t.findSlots()
}

// TargetError is a part of a target that does not compile.
type TargetError struct {
	Part TargetPart
	Err  error
}

func (e *TargetError) Error() string { return e.Err.Error() }
func (e *TargetError) Unwrap() error { return e.Err }

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

func misplacedTemplate(text string, line int) error {
	return &Error{fmt.Sprintf("%q is not a value, and {{ }} is filled in only within values", text), "write it out", line}
}

func (t *Template) findSlots() error {
	if t.IsMerge() {
		if t.merge.directive != directiveMerge {
			return &Error{Message: "a Patch cannot " + t.merge.directive + " a whole object", Fix: "move $patch to the field that it is meant for"}
		}
		return t.findSlotsIn(t.merge.changes, nil, t.merge.line)
	}
	for _, s := range t.steps {
		for _, pointer := range []string{s.Path, s.From} {
			if isTemplate(pointer) {
				return misplacedTemplate(pointer, s.line)
			}
		}
		if err := t.findSlotsIn(s.Value, s.path, func(*node.Node) int { return s.line }); err != nil {
			return err
		}
	}
	return nil
}

func (t *Template) findSlotsIn(n *node.Node, path node.Path, line func(*node.Node) int) error {
	if node.IsString(n) && isTemplate(n.Value) {
		parsed, err := template.New("").Option("missingkey=error").Funcs(strictFunctions).Parse(n.Value)
		if err != nil {
			return &Error{
				fmt.Sprintf("%q is not a valid template: %s", n.Value, templatePrefix.ReplaceAllString(err.Error(), "")),
				"use Go's text/template with its own functions; " + indexAdvice, line(n),
			}
		}
		t.slots = append(t.slots, slot{value: n, template: parsed, line: line(n), accepts: ruleAt(path), namesItem: namesItem(path)})
	}
	for key, value := range node.Fields(n) {
		if isTemplate(key) || key == directiveKey && isTemplate(value.Value) {
			return misplacedTemplate(key, line(value))
		}
		if err := t.findSlotsIn(value, path.Child(key), line); err != nil {
			return err
		}
	}
	for i, item := range node.Items(n) {
		if err := t.findSlotsIn(item, path.Index(i), line); err != nil {
			return err
		}
	}
	return nil
}

// HasSlots reports whether any value is a template.
func (t *Template) HasSlots() bool { return len(t.slots) > 0 }

// Filled is a Template with the values for one object.
type Filled struct {
	*Patch
	// Key is equal for the fillings of one Template that have the same values.
	Key string
	// Checked says that every value is known to be valid where it lands. Such fillings of one Template give objects that are equally valid.
	Checked bool
	// Plain says that every value is a short line that selects no list item. Such fillings of one Template apply, and are written, alike.
	Plain bool
}

// Fill executes the templates on data, which is a mapping.
func (t *Template) Fill(data *node.Node) (Filled, error) {
	if !t.HasSlots() {
		return Filled{Patch: t.Patch, Checked: true, Plain: true}, nil
	}
	filled, values, dot := Filled{Checked: true, Plain: true}, make([]*node.Node, len(t.slots)), templateData(data)
	for i, s := range t.slots {
		text, err := s.execute(dot)
		if err != nil {
			return Filled{}, err
		}
		values[i] = node.String(text)
		filled.Key += strconv.Itoa(len(text)) + ":" + text
		filled.Checked = filled.Checked && s.accepts != nil && isShortLine(text) && s.accepts(text)
		filled.Plain = filled.Plain && isShortLine(text) && !s.namesItem
	}
	filled.Patch = t.with(values)
	return filled, nil
}

// StandIn returns the patch with the templates' own text as values, to be written out as a filled one would be.
func (t *Template) StandIn() *Patch {
	if !t.HasSlots() {
		return t.Patch
	}
	values := make([]*node.Node, len(t.slots))
	for i, s := range t.slots {
		values[i] = node.String(strconv.Quote(s.value.Value))
	}
	return t.with(values)
}

func (t *Template) with(values []*node.Node) *Patch {
	p := *t.Patch
	p.body, p.steps = "", slices.Clone(p.steps)
	for i := range p.steps {
		p.steps[i].Value = t.substitute(p.steps[i].Value, values)
	}
	if p.IsMerge() {
		p.merge = new(*p.merge)
		p.merge.changes = t.substitute(p.merge.changes, values)
	}
	return &p
}

func (t *Template) substitute(n *node.Node, values []*node.Node) *node.Node {
	if node.IsMap(n) || node.IsList(n) {
		return node.Rewrite(n, func(child *node.Node) *node.Node { return t.substitute(child, values) }, node.Each)
	}
	if i := slices.IndexFunc(t.slots, func(s slot) bool { return s.value == n }); i >= 0 {
		return values[i]
	}
	return n
}

// filledBody writes a filled patch as text, which only an operator needs.
func (p *Patch) filledBody() string {
	if !p.IsMerge() {
		return FormatOperations(p.Operations())
	}
	n := node.Map(node.String("kind"), node.Get(p.merge.root, "kind"))
	if apiVersion := node.Get(p.merge.root, "apiVersion"); apiVersion != nil {
		n = node.Map(slices.Concat([]*node.Node{node.String("apiVersion"), apiVersion}, n.Content)...)
	}
	n = node.With(node.Map(slices.Concat(n.Content, p.merge.changes.Content)...), node.String("any"), "metadata", "name")
	return string(emit.Document(nil, n))
}

const indexAdvice = `read a key that has dots, slashes or hyphens as {{ index .Cluster.metadata.labels "example.com/key" }}`

var (
	templatePrefix = regexp.MustCompile(`^template: :[\d:]+ (executing "" at <.*?>: )?(error calling \w+: )?`)
	missingKey     = regexp.MustCompile(`map has no entry for key (".*")$`)
)

// MissingKeyError is a template that reads a key which its data lacks.
type MissingKeyError struct {
	Template, Key string
	Line          int
}

func (e *MissingKeyError) Error() string {
	return fmt.Sprintf("%s reads the key %q, which is missing", e.Template, e.Key)
}

func (s slot) execute(dot any) (string, error) {
	var text strings.Builder
	err := s.template.Execute(&text, dot)
	if err == nil && strings.Contains(text.String(), notText) {
		err = errNotText
	}
	if err == nil {
		return text.String(), nil
	}
	if match := missingKey.FindStringSubmatch(err.Error()); match != nil {
		key, _ := strconv.Unquote(match[1]) // It was written with %q.
		return "", &MissingKeyError{Template: s.value.Value, Key: key, Line: s.line}
	}
	return "", &Error{s.value.Value + ": " + templatePrefix.ReplaceAllString(err.Error(), ""), "correct the template", s.line}
}

var errNotText = errors.New("it gives a mapping or a list, and a value takes only text")
