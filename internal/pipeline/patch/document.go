package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/node"
)

// dialect is the version of YAML in which a text is read. Upstream uses a different library for each.
type dialect int

const (
	// yaml11 reads a ConfigMap value and a JSON patch in YAML: yes is true, and a date is text.
	yaml11 dialect = iota
	// yaml12 reads a strategic merge: yes is text, and a date is a time.
	yaml12
)

// document is a text read into plain data: no aliases, comments or positions, and scalars in canonical form.
type document struct {
	root    *node.Node
	dialect dialect
	origin  origin
	// sources maps each node under root to the one it was read from.
	sources map[*node.Node]*yaml.Node
	budget  budget
}

// origin places a text within the ConfigMap value.
type origin struct {
	firstLine int
	// folded is set if the text is a quoted or folded string, so that all its lines are reported as the first.
	folded bool
}

func (o origin) line(inText int) int {
	switch {
	case o.folded:
		return o.firstLine
	case inText == 0:
		return 0
	}
	return o.firstLine + inText - 1
}

func (d *document) line(n *node.Node) int {
	if source := d.sources[n]; source != nil {
		return d.origin.line(source.Line)
	}
	return 0
}

// spelling returns a scalar as its author wrote it.
func (d *document) spelling(n *node.Node) string {
	if source := d.sources[n]; source != nil {
		return source.Value
	}
	return n.Value
}

func (d *document) errorAt(n *node.Node, message, fix string) error {
	return &Error{message, fix, d.line(n)}
}

// parseYAML returns the one document of text that is not empty.
func parseYAML(text string, at origin) (*yaml.Node, error) {
	documents, err := node.ParseYAML([]byte(text))
	documents = slices.DeleteFunc(documents, func(d *yaml.Node) bool { return node.IsNull(d.Content[0]) })
	switch {
	case err != nil:
		return nil, invalidYAML(err, text, at)
	case len(documents) == 0:
		return nil, emptyPatch(at.firstLine)
	case len(documents) > 1:
		return nil, &Error{"the patch has several YAML documents", "give each its own key in the ConfigMap", at.line(documents[1].Line)}
	}
	return documents[0].Content[0], nil
}

func emptyPatch(line int) error {
	return &Error{"the patch is empty", "write a list of operations or a strategic merge, or remove the key", line}
}

func invalidYAML(err error, text string, at origin) error {
	cause, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	fix := "check the indentation and the quotes"
	if regexp.MustCompile(`(?m)^ *\t`).MatchString(text) {
		fix = "indent with spaces, not tabs"
	}
	return &Error{"the patch is not valid YAML: " + cause, fix, at.line(line)}
}

// parseJSON reads a list of operations, and notes the line on which each starts.
func parseJSON(text string, at origin) (*yaml.Node, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		line := 0
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = 1 + strings.Count(text[:bad.Offset], "\n")
		}
		return nil, &Error{
			"a patch that starts with [ must be JSON: " + err.Error(),
			`put keys and text in double quotes, or write a YAML list of "- op:" items`, at.line(line),
		}
	}
	return node.FromValidJSONAt([]byte(text), 1), nil
}

func newDocument(source *yaml.Node, dialect dialect, at origin) (d *document, err error) {
	d = &document{dialect: dialect, origin: at, sources: map[*node.Node]*yaml.Node{}, budget: maxWeight}
	d.root, err = d.read(source, 0)
	return d, err
}

func (d *document) read(source *yaml.Node, depth int) (n *node.Node, err error) {
	if !d.budget.spend(source, depth) {
		return nil, &Error{"the patch is " + overLimit, "use fewer aliases, or less nesting", d.origin.line(source.Line)}
	}
	switch source.Kind {
	case yaml.AliasNode:
		return d.read(source.Alias, depth+1)
	case yaml.MappingNode:
		n, err = d.readMap(source, depth+1)
	case yaml.SequenceNode:
		n, err = d.readList(source, depth+1)
	default:
		n, err = d.readScalar(source)
	}
	if err != nil {
		return nil, err
	}
	d.sources[n] = source
	return n, nil
}

func (d *document) readList(source *yaml.Node, depth int) (_ *node.Node, err error) {
	items := make([]*node.Node, len(source.Content))
	for i, item := range source.Content {
		if items[i], err = d.read(item, depth); err != nil {
			return nil, err
		}
	}
	return node.List(items...), nil
}

func (d *document) readMap(source *yaml.Node, depth int) (*node.Node, error) {
	built, written := mapBuilder{positions: map[string]int{}}, map[string]bool{}
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, err := d.readKey(source.Content[i], depth)
		if err != nil {
			return nil, err
		}
		if written[key.Value] {
			return nil, d.errorAt(key, fmt.Sprintf("the key %q appears twice", key.Value), "remove one of them")
		}
		written[key.Value] = true
		value, err := d.read(source.Content[i+1], depth)
		if err != nil {
			return nil, err
		}
		if source.Content[i].Tag != "!!merge" {
			built.set(key, value, true)
		} else if !built.inherit(value, d.dialect == yaml11) {
			return nil, d.errorAt(key, "<< takes a mapping or a list of mappings", "point it at the anchor of a mapping")
		}
	}
	return node.Map(built.content...), nil
}

func (d *document) readKey(source *yaml.Node, depth int) (*node.Node, error) {
	key, err := d.read(source, depth)
	if err != nil {
		return nil, err
	}
	if !node.IsString(key) && (d.dialect == yaml12 || key.Tag != node.TagBool && key.Tag != node.TagInt) {
		return nil, d.errorAt(key, fmt.Sprintf("the key %s is not text", excerpt(key)), "put it in quotes")
	}
	key.Tag = node.TagString
	return key, nil
}

func (d *document) readScalar(source *yaml.Node) (*node.Node, error) {
	if value, isBool := node.YAML11Bool(source); isBool && d.dialect == yaml11 {
		return node.Bool(value), nil
	}
	if source.Tag == node.TagString || source.Tag == "!!timestamp" && d.dialect == yaml11 {
		return node.String(source.Value), nil
	}
	var value any
	err := source.Decode(&value)
	if moment, ok := value.(time.Time); ok {
		value = moment.Format(time.RFC3339Nano)
	}
	if err == nil {
		var text []byte
		if text, err = json.Marshal(value); err == nil {
			return node.FromJSON(text)
		}
	}
	return nil, &Error{fmt.Sprintf("JSON has no value for %q", source.Value), "put it in quotes, without a tag", d.origin.line(source.Line)}
}

type mapBuilder struct {
	content   []*node.Node
	positions map[string]int
}

func (b *mapBuilder) set(key, value *node.Node, overwrite bool) {
	if i, found := b.positions[key.Value]; !found {
		b.content = append(b.content, key, value)
		b.positions[key.Value] = len(b.content) - 1
	} else if overwrite {
		b.content[i] = value
	}
}

// inherit adds the fields that a << key names, and reports whether they were mappings.
// The first mapping with a key wins. The YAML 1.1 library lets it beat the keys above the << too.
func (b *mapBuilder) inherit(value *node.Node, overwrite bool) bool {
	parents, taken := []*node.Node{value}, map[string]bool{}
	if node.IsList(value) {
		parents = value.Content
	}
	for _, parent := range parents {
		if !node.IsMap(parent) {
			return false
		}
		for i := 0; i+1 < len(parent.Content); i += 2 {
			key := parent.Content[i]
			b.set(key, parent.Content[i+1], overwrite && !taken[key.Value])
			taken[key.Value] = true
		}
	}
	return true
}
