package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// fieldPath is a field as the user spelled it. Only an object can tell where an unquoted key ends.
type fieldPath struct {
	text  string
	steps []pathStep
	// separator joins steps that turn out to be one key.
	separator string
}

// pathStep is a key, an index or an item's name; or, with by, the item whose field by has that value.
type pathStep struct{ by, text string }

const quotedText = `"(?:[^"\\]|\\.)*"|'[^']*'`

// stepSyntax captures by and value of [by=value] or [?(@.by=="value")]; or the inside of brackets; or a plain step.
var stepSyntax = regexp.MustCompile(`^\.?(?:` +
	`\[(?:\?\(@\.)?(\w+) *==? *(` + quotedText + `|[^\])]*)\)?\]|` +
	`\[(` + quotedText + `|[^\]"']+)\]|` +
	`(` + quotedText + `|(?:[^.\[\]"'\\]|\\.)+))`)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// CheckField returns an error for text that cannot name a field of any object.
func CheckField(text string) error {
	_, err := parseField(text)
	return err
}

func parseField(text string) (fieldPath, error) {
	p := fieldPath{text: text, separator: "."}
	rest := strings.TrimSpace(text)
	if pointer, ok := strings.CutPrefix(rest, "/"); ok {
		p.separator = "/"
		for step := range strings.FieldsFuncSeq(pointer, func(r rune) bool { return r == '/' }) {
			p.steps = append(p.steps, pathStep{text: pointerEscapes.Replace(step)})
		}
		return p, nil
	}
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	for rest = strings.TrimPrefix(rest, "$"); rest != "" && rest != "."; {
		m := stepSyntax.FindStringSubmatch(rest)
		if m == nil {
			return p, fmt.Errorf(`%q cannot be read from %q on; write it like spec.containers[name=manager].args[0] or metadata.labels["a.b/c"]`, text, rest)
		}
		p.steps, rest = append(p.steps, pathStep{by: m[1], text: unquote(cmp.Or(m[2], m[3], m[4]))}), rest[len(m[0]):]
	}
	return p, nil
}

func unquote(text string) string {
	if len(text) > 1 && text[0] == '\'' {
		return text[1 : len(text)-1]
	} else if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return strings.ReplaceAll(strings.Trim(text, `"`), `\.`, ".")
}

// position is the deepest cell that a path reaches, and the steps that did not match.
type position struct {
	*cell
	path string
	rest []pathStep
}

func (p fieldPath) find(root *cell) position { return p.descend(position{cell: root, rest: p.steps}) }

func (p fieldPath) descend(from position) position {
	furthest := from
	for count := len(from.rest); count > 0 && len(furthest.rest) > 0; count-- {
		if child := from.child(pathStep{from.rest[0].by, p.join(from.rest[:count])}); child != nil {
			if reached := p.descend(position{child, child.below(from.path), from.rest[count:]}); len(reached.rest) < len(furthest.rest) {
				furthest = reached
			}
		}
	}
	return furthest
}

func (p fieldPath) join(steps []pathStep) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = step.text
	}
	return strings.Join(words, p.separator)
}

// child prefers a present item to a removed one, since those are listed first.
func (c *cell) child(step pathStep) *cell {
	if back, err := strconv.Atoi(step.text); err == nil && back < 0 && step.by == "" && node.IsList(c.value) {
		step.text = strconv.Itoa(len(c.value.Content) + back)
	}
	for _, child := range c.children {
		if step.text != "" && child.matches(step) {
			return child
		}
	}
	return nil
}

func (c *cell) matches(step pathStep) bool {
	if step.by != "" {
		return c.isItem && (node.Text(c.value, step.by) == step.text || step.by == "name" && c.name == step.text)
	}
	return c.key == step.text || c.isItem && (c.name == step.text || flagOf(c.value) == step.text)
}

// unknown returns the error, with suggestions, for a path that the object lacks.
func (p fieldPath) unknown(s subject, root *cell) error {
	missing, end := fmt.Sprintf("%s has no field %s", s.ID, p.text), p.find(root)
	if meant := p.corrected(end); meant != "" {
		return fmt.Errorf("%s; did you mean %s?", missing, meant)
	}
	if meant := p.withSameSuffix(root); len(meant) > 0 {
		return fmt.Errorf("%s; did you mean %s?", missing, finding.Enumerate(meant))
	}
	var choices []string
	for _, child := range end.children {
		choices = append(choices, child.below(""))
	}
	if len(choices) == 0 {
		return fmt.Errorf("%s; did you mean %s, which has no fields?", missing, end.path)
	}
	return fmt.Errorf("%s; %s has %s", missing, cmp.Or(end.path, "it"), strings.Join(choices, ", "))
}

// corrected returns the path that results from correcting each misspelt step, or "".
func (p fieldPath) corrected(end position) string {
	if len(end.rest) == 0 {
		return end.path
	}
	var keys []string
	for _, child := range end.children {
		keys = append(keys, cmp.Or(child.name, child.key))
	}
	for count := len(end.rest); count > 0; count-- {
		if child := end.child(pathStep{text: text.Closest(p.join(end.rest[:count]), keys)}); child != nil {
			if meant := p.corrected(p.descend(position{child, child.below(end.path), end.rest[count:]})); meant != "" {
				return meant
			}
		}
	}
	return ""
}

// withSameSuffix returns the fields whose path ends like this one, for as many steps as any does.
func (p fieldPath) withSameSuffix(root *cell) []string {
	var found []string
	for skip := 0; skip < len(p.steps) && len(found) == 0; skip++ {
		if _, err := strconv.Atoi(p.steps[skip].text); err == nil {
			continue // Any list has such an item.
		}
		root.walk("", func(path string, c *cell) {
			if end := p.descend(position{c, path, p.steps[skip:]}); len(end.rest) == 0 {
				found = append(found, end.path)
			}
		})
	}
	return slices.Compact(found)
}
