// Package field reads the paths by which users name the fields of an object.
package field

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path is a field as the user spelled it. Only an object can tell where an unquoted key ends.
type Path struct {
	Text  string
	Steps []Step
	// separator joins steps that turn out to be one key.
	separator string
}

// Step is a key, an index or an item's name; or, with By, the item whose field By has that value.
type Step struct{ By, Text string }

const quotedText = `"(?:[^"\\]|\\.)*"|'[^']*'`

// stepSyntax captures by and value of [by=value] or [?(@.by=="value")]; or the inside of brackets; or a plain step.
var stepSyntax = regexp.MustCompile(`^\.?(?:` +
	`\[(?:\?\(@\.)?(\w+) *==? *(` + quotedText + `|[^\])]*)\)?\]|` +
	`\[(` + quotedText + `|[^\]"']*)\]|` +
	`(` + quotedText + `|(?:[^.\[\]"'\\]|\\.)+))`)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// Parse reads a path as reports, kubectl or a JSON patch write it.
func Parse(text string) (Path, error) {
	p := Path{Text: text, separator: "."}
	rest := strings.TrimSpace(text)
	if pointer, ok := strings.CutPrefix(rest, "/"); ok {
		p.separator = "/"
		for step := range strings.FieldsFuncSeq(pointer, func(r rune) bool { return r == '/' }) {
			p.Steps = append(p.Steps, Step{Text: pointerEscapes.Replace(step)})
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
		p.Steps, rest = append(p.Steps, Step{By: m[1], Text: unquote(cmp.Or(m[2], m[3], m[4]))}), rest[len(m[0]):]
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

// Join returns the key that some steps are the parts of.
func (p Path) Join(steps []Step) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = step.Text
	}
	return strings.Join(words, p.separator)
}
