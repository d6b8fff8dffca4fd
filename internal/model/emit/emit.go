// Package emit is the one serialiser. It writes block YAML that YAML 1.1 and
// YAML 1.2 readers read alike. It allocates nothing for an ordinary object;
// BenchmarkDeployment times it beside kyaml's encoder.
// Comments and the styles of the source are left out.
package emit

import "precast.dev/precast/internal/model/node"

// Document appends n as a document, without a separator.
func Document(out []byte, n *node.Node) []byte {
	var w writer
	if !isBlock(n) {
		return w.leaf(out, n, 2)
	}
	return w.block(out, n, 0)
}

// Item appends n as an item of a list that is not indented.
func Item(out []byte, n *node.Node) []byte { return new(writer).item(out, n, 0) }

// writer leaves a gap for each of its slots. Its zero value writes everything.
type writer struct {
	slots []*node.Node
	gaps  []gap
}

// isBlock reports whether n takes lines of its own.
func isBlock(n *node.Node) bool { return n != nil && len(n.Content) > 0 }

// block appends a mapping or list whose first line is already indented.
func (w *writer) block(out []byte, n *node.Node, indent int) []byte {
	if node.IsList(n) {
		for i, child := range n.Content {
			if i > 0 {
				out = spaces(out, indent)
			}
			out = w.item(out, child, indent)
		}
		return out
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if i > 0 {
			out = spaces(out, indent)
		}
		out = w.field(out, n.Content[i].Value, n.Content[i+1], indent)
	}
	return out
}

func (w *writer) item(out []byte, n *node.Node, indent int) []byte {
	out = append(out, "- "...)
	if isBlock(n) {
		return w.block(out, n, indent+2)
	}
	return w.leaf(out, n, indent+2)
}

// longestSimpleKey is within the 1,024 characters that YAML allows before a colon.
const longestSimpleKey = 1000

func (w *writer) field(out []byte, key string, value *node.Node, indent int) []byte {
	start := len(out)
	if out = oneLine(out, key); len(out)-start > longestSimpleKey {
		out = oneLine(append(out[:start], "? "...), key)
		out = spaces(append(out, '\n'), indent)
	}
	out = append(out, ':')
	if !isBlock(value) {
		return w.leaf(append(out, ' '), value, indent+2)
	}
	if node.IsMap(value) {
		indent += 2
	}
	return w.block(spaces(append(out, '\n'), indent), value, indent)
}

// leaf appends a scalar or an empty collection, and ends the line.
func (w *writer) leaf(out []byte, n *node.Node, indent int) []byte {
	switch {
	case n == nil:
		return append(out, "null\n"...)
	case node.IsMap(n):
		return append(out, "{}\n"...)
	case node.IsList(n):
		return append(out, "[]\n"...)
	case w.leavesGap(n, len(out), indent):
		return out
	}
	content, isText := node.Canonical(n)
	if !isText {
		return append(append(out, content...), '\n')
	}
	return text(out, content, indent)
}

// text appends a string, and ends the line.
func text(out []byte, content string, indent int) []byte {
	switch {
	case isPlain(content):
		out = append(out, content...)
	case fitsLiteral(content):
		return literal(out, content, indent)
	default:
		out = quoted(out, content)
	}
	return append(out, '\n')
}

func spaces(out []byte, count int) []byte {
	const blank = "                                "
	for ; count > len(blank); count -= len(blank) {
		out = append(out, blank...)
	}
	return append(out, blank[:count]...)
}
