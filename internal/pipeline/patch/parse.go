package patch

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

var envelopeFields = []string{"patch", "target"}

// Parse compiles one data value of a patch ConfigMap, either a mapping of patch and target, or bare patch text.
func Parse(text string) (*Patch, error) {
	if len(text) > maxText {
		return nil, &Error{Message: "the patch is larger than the 1 MiB that a ConfigMap holds", Fix: "shorten it"}
	}
	if !utf8.ValidString(text) {
		return nil, &Error{Message: "the patch is not UTF-8", Fix: "save it as UTF-8"}
	}
	p, at := &Patch{body: text, legacy: true, matcher: defaultMatcher()}, origin{firstLine: 1}
	if !startsAsList(text) {
		source, err := parseYAML(text, at)
		if err != nil {
			return nil, err
		}
		if isEnvelope(source) {
			if at, err = p.readEnvelope(source); err != nil {
				return nil, err
			}
		}
	}
	if err := p.readBody(at); err != nil {
		return nil, err
	}
	return p, nil
}

// startsAsList recognises a JSON patch by its first characters alone, as upstream does.
func startsAsList(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "[") || strings.HasPrefix(text, "- ")
}

// isEnvelope reports whether n is a mapping of patch and target, even with those keys misspelt.
func isEnvelope(n *yaml.Node) bool {
	misspelt, bare := false, false
	for key := range node.Fields(n) {
		if strings.EqualFold(key, "patch") {
			return true
		}
		bare = bare || slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "op"}, key)
		misspelt = misspelt || key != directiveKey && text.Closest(key, envelopeFields) != ""
	}
	return misspelt && !bare
}

// readEnvelope reads the fields patch and target, and returns where the body is.
func (p *Patch) readEnvelope(source *yaml.Node) (origin, error) {
	d, err := newDocument(source, yaml11, origin{firstLine: 1})
	if err != nil {
		return origin{}, err
	}
	fields, err := fieldsIgnoringCase(d, d.root, "", envelopeFields)
	if err != nil {
		return origin{}, err
	}
	body := fields["patch"]
	if node.IsNull(body) {
		return origin{}, emptyPatch(d.line(body))
	}
	if !node.IsString(body) {
		return origin{}, d.errorAt(body, "the patch field must be text", `write "patch: |" and indent the patch below it`)
	}
	if target := fields["target"]; !node.IsNull(target) {
		if p.matcher, err = readTarget(d, target); err != nil {
			return origin{}, err
		}
	}
	p.body, p.legacy = body.Value, false
	if d.sources[body].Style&yaml.LiteralStyle != 0 {
		return origin{firstLine: d.line(body) + 1}, nil
	}
	return origin{firstLine: d.line(body), folded: true}, nil
}

// fieldsIgnoringCase returns the fields of the mapping n by their proper names, whatever their case.
func fieldsIgnoringCase(d *document, n *node.Node, prefix string, names []string) (map[string]*node.Node, error) {
	fields := map[string]*node.Node{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		known := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Value) })
		if known < 0 {
			return nil, d.errorAt(key, fmt.Sprintf("unknown field %q", prefix+key.Value), text.OneOf(key.Value, names))
		}
		if fields[names[known]] != nil {
			return nil, d.errorAt(key, fmt.Sprintf("the field %q appears twice", prefix+names[known]), "remove one of them")
		}
		fields[names[known]] = n.Content[i+1]
	}
	return fields, nil
}

func readTarget(d *document, target *node.Node) (m matcher, err error) {
	if !node.IsMap(target) {
		return m, d.errorAt(target, "target must be a mapping", "write fields such as kind and labelSelector below it")
	}
	var names []string
	for _, part := range TargetParts {
		names = append(names, string(part))
	}
	fields, err := fieldsIgnoringCase(d, target, "target.", names)
	if err != nil {
		return m, err
	}
	for _, part := range TargetParts {
		value := fields[string(part)]
		switch {
		case node.IsNull(value):
			continue
		case !node.IsScalar(value):
			return m, d.errorAt(value, fmt.Sprintf("target.%s must be text", part), "write one line, such as a|b for a name or team=platform for a selector")
		case d.spelling(value) != value.Value:
			return m, d.errorAt(value, fmt.Sprintf("target.%s: YAML 1.1 reads %s as %s", part, d.spelling(value), value.Value), "put it in quotes")
		}
		if err := m.set(part, value.Value); err != nil {
			return m, invalidPart(part, value.Value, err, d.line(value))
		}
	}
	return m, nil
}

// readBody compiles the bare patch text. It is trimmed first, as kustomize trims it.
func (p *Patch) readBody(at origin) error {
	text := strings.TrimLeftFunc(p.body, unicode.IsSpace)
	at.firstLine = at.line(1 + strings.Count(p.body[:len(p.body)-len(text)], "\n"))
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	parse := parseYAML
	if strings.HasPrefix(text, "[") {
		parse = parseJSON
	}
	source, err := parse(text, at)
	switch {
	case err != nil:
	case node.IsList(source):
		p.skipsAbsentRemoves = startsAsList(text)
		p.steps, err = readSteps(source, at)
	case node.IsMap(source):
		p.merge, err = readMerge(source, at)
	default:
		err = &Error{
			"the patch is neither a list of operations nor a strategic merge",
			`start it with "- op:", or with kind and metadata.name`, at.line(source.Line),
		}
	}
	return err
}
