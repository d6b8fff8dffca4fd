package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/review/field"
)

// fieldPath finds a field among the cells of a trace.
type fieldPath struct{ field.Path }

func parseField(text string) (fieldPath, error) {
	path, err := field.Parse(text)
	return fieldPath{path}, err
}

// position is the deepest cell that a path reaches, and the steps that did not match.
type position struct {
	*cell
	path string
	rest []field.Step
}

func (p fieldPath) find(root *cell) position { return p.descend(position{cell: root, rest: p.Steps}) }

func (p fieldPath) descend(from position) position {
	furthest := from
	for count := len(from.rest); count > 0 && len(furthest.rest) > 0; count-- {
		if child := from.child(field.Step{By: from.rest[0].By, Text: p.Join(from.rest[:count])}); child != nil {
			if reached := p.descend(position{child, child.below(from.path), from.rest[count:]}); len(reached.rest) < len(furthest.rest) {
				furthest = reached
			}
		}
	}
	return furthest
}

// child prefers a present item to a removed one, since those are listed first.
func (c *cell) child(step field.Step) *cell {
	if back, err := strconv.Atoi(step.Text); err == nil && back < 0 && step.By == "" && node.IsList(c.value) {
		step.Text = strconv.Itoa(len(c.value.Content) + back)
	}
	for _, child := range c.children {
		if step.Text != "" && child.matches(step) {
			return child
		}
	}
	return nil
}

func (c *cell) matches(step field.Step) bool {
	if step.By != "" {
		return c.isItem && (node.Text(c.value, step.By) == step.Text || step.By == "name" && c.name == step.Text)
	}
	return c.key == step.Text || c.isItem && (c.name == step.Text || flagOf(c.value) == step.Text)
}

// unknown returns the error, with suggestions, for a path that the object lacks.
func (p fieldPath) unknown(s subject, root *cell) error {
	missing, end := fmt.Sprintf("%s has no field %s", s.ID, p.Text), p.find(root)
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
		if child := end.child(field.Step{Text: text.Closest(p.Join(end.rest[:count]), keys)}); child != nil {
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
	for skip := 0; skip < len(p.Steps) && len(found) == 0; skip++ {
		if _, err := strconv.Atoi(p.Steps[skip].Text); err == nil {
			continue // Any list has such an item.
		}
		root.walk("", func(path string, c *cell) {
			if end := p.descend(position{c, path, p.Steps[skip:]}); len(end.rest) == 0 {
				found = append(found, end.path)
			}
		})
	}
	return slices.Compact(found)
}
