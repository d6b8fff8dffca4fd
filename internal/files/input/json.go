package input

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"unicode/utf8"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// JSON is not left to the YAML parser, which refuses streams of values and surrogate pairs.
// encoding/json judges the syntax, but knows no lines; this file cuts valid text into values for node.FromValidJSONAt.

// cursor moves through JSON text and keeps count of lines.
type cursor struct {
	text     []byte
	at, line int
}

// openJSON returns a cursor on the first value of a document.
func openJSON(document span) cursor {
	c := cursor{text: document.text, line: document.start.line}
	if hasMarker(c.text, "---") {
		c.at = len("---")
	}
	c.skip(" \t\n")
	return c
}

func startsLikeJSON(document span) bool {
	c := openJSON(document)
	next := skipSpace(c.text, c.at+1)
	return c.peek() == '[' || c.peek() == '{' && next < len(c.text) && (c.text[next] == '"' || c.text[next] == '}')
}

// jsonValues cuts a stream of values apart by their brackets.
func jsonValues(document span) iter.Seq[span] {
	return func(yield func(span) bool) {
		for c := openJSON(document); c.at < len(c.text); c.skip(" \t\n") {
			if c.peek() != '{' && c.peek() != '[' {
				yield(span{c.text[c.at:], position{line: c.line}})
				return
			}
			if !yield(c.cut()) {
				return
			}
		}
	}
}

func isJSON(value span) bool { return json.Valid(value.text) && utf8.Valid(value.text) }

// jsonProblem explains why isJSON refused a value.
func jsonProblem(value span) *finding.Finding {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(value.text, new(struct{}))); ok {
		line := value.start.line - 1 + lineAt(value.text, max(0, int(syntax.Offset)-1))
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return tooDeep(line)
		}
		return problemAt(finding.InvalidSyntax, line, "", "invalid JSON: %v", syntax)
	}
	return notUTF8(value)
}

// parseJSON returns the tree of a valid value.
func parseJSON(value span) (*node.Node, *finding.Finding) {
	if len(value.text) > MaxDocumentBytes {
		return nil, documentTooLarge(value.start.line)
	}
	if isTooDense(value.text) {
		return nil, tooDense(value.start.line)
	}
	return node.FromValidJSONAt(value.text, value.start.line), nil
}

// splitJSONList parses all of a valid object but its items, if that is not too much.
func splitJSONList(value span, batchBytes int) (splitList, bool) {
	c := cursor{text: value.text, line: value.start.line}
	if c.peek() != '{' {
		return splitList{}, false
	}
	list, size, separators := splitList{envelope: node.Map()}, 0, 0
	list.envelope.Line = c.line
	for c.at++; c.more(); {
		name := c.cut()
		key, field := node.FromValidJSONAt(name.text, name.start.line), node.Null()
		if c.more(); key.Value == "items" && c.peek() == '[' {
			list.batches = c.itemBatches(batchBytes)
		} else {
			text := c.cut()
			size, separators = size+len(key.Value)+len(text.text), separators+countSeparators(text.text)
			field, _ = parseJSON(text) // What it refuses is past the limits below.
		}
		if separators += len(":,"); size > MaxDocumentBytes || separators > MaxDocumentSeparators {
			return splitList{}, false
		}
		list.envelope.Content = append(list.envelope.Content, key, field)
	}
	return list, list.batches != nil
}

func (c *cursor) itemBatches(batchBytes int) []itemBatch {
	var batches []itemBatch
	for c.at++; c.more(); {
		start := *c
		for c.more() && c.at-start.at <= batchBytes {
			c.cut()
		}
		start.text = c.text[:c.at]
		batches = append(batches, start.items)
	}
	c.at++
	return batches
}

func (c *cursor) items() ([]*node.Node, *finding.Finding) {
	var items []*node.Node
	for c.more() {
		item, problem := parseJSON(c.cut())
		if problem != nil {
			return nil, problem
		}
		items = append(items, item)
	}
	return items, nil
}

func (c *cursor) peek() byte {
	if c.at >= len(c.text) {
		return 0
	}
	return c.text[c.at]
}

func (c *cursor) skip(set string) {
	for ; c.peek() == ' ' || strings.IndexByte(set, c.peek()) >= 0; c.at++ {
		if c.peek() == '\n' {
			c.line++
		}
	}
}

// more moves to the next key or value of an object or array, if there is one.
func (c *cursor) more() bool {
	c.skip(",:\n\t")
	return c.peek() != '}' && c.peek() != ']' && c.peek() != 0
}

// cut moves past one value and returns its text.
func (c *cursor) cut() span {
	from, line := c.at, c.line
	switch c.peek() {
	case '"':
		c.skipString()
	case '{', '[':
		c.skipBrackets()
	default:
		for strings.IndexByte(",]} \n\t\x00", c.peek()) < 0 {
			c.at++
		}
	}
	return span{c.text[from:min(c.at, len(c.text))], position{line: line}}
}

func (c *cursor) skipString() {
	for c.at++; c.at < len(c.text) && c.text[c.at] != '"'; c.at++ {
		if c.text[c.at] == '\\' {
			c.at++
		}
	}
	c.at++
}

func (c *cursor) skipBrackets() {
	for depth := 0; c.at < len(c.text); {
		switch c.text[c.at] {
		case '"':
			c.skipString()
			continue
		case '\n':
			c.line++
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if c.at++; depth == 0 {
			return
		}
	}
}
