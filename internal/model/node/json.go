package node

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// JSON returns n as compact JSON, in its own key order.
func JSON(n *Node) []byte {
	scratch := jsonBuffers.Get().(*[]byte)
	defer jsonBuffers.Put(scratch)
	*scratch = appendJSON((*scratch)[:0], n)
	return bytes.Clone(*scratch)
}

// jsonBuffers spare each text the garbage of growing to its size.
var jsonBuffers = sync.Pool{New: func() any { return new([]byte) }}

func appendJSON(out []byte, n *Node) []byte {
	switch {
	case n == nil:
		return append(out, "null"...)
	case IsMap(n):
		out = append(out, '{')
		for i := 0; i+1 < len(n.Content); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendJSONString(out, n.Content[i].Value), ':')
			out = appendJSON(out, n.Content[i+1])
		}
		return append(out, '}')
	case IsList(n):
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	}
	content, isText := Canonical(n)
	if isText {
		return appendJSONString(out, content)
	}
	return append(out, content...)
}

func appendJSONString(out []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s) // A string always marshals.
	return append(out, quoted...)
}

// AsJSON returns the tree that parsing the JSON of n would give. It shares all that is spelled so already.
func AsJSON(n *Node) *Node {
	switch {
	case !IsScalar(n):
		result := n
		for i, child := range n.Content {
			if IsMap(n) && i%2 == 0 && child.Tag != TagString {
				result = WithChild(result, i, String(child.Value))
			} else if child.Tag != TagString {
				result = WithChild(result, i, AsJSON(child))
			}
		}
		return result
	case n.Tag == TagString || n.Tag == TagInt && isPlainInteger(n.Value) || n.Tag == TagBool && (n.Value == "true" || n.Value == "false"):
		return n
	}
	return FromValidJSON(JSON(n))
}

// FromJSON parses one JSON value, keeping key order and every digit.
func FromJSON(text []byte) (*Node, error) {
	if !json.Valid(text) { // This also bounds the nesting.
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	if !utf8.Valid(text) {
		text = []byte(string(bytes.Runes(text))) // Like encoding/json, replace each bad byte.
	}
	return FromValidJSON(text), nil
}

// FromValidJSON is FromJSON for text that is known to be valid, such as the output of JSON. Other text may make it panic.
func FromValidJSON(text []byte) *Node { return FromValidJSONAt(text, 0) }

// FromValidJSONAt is FromValidJSON for text that begins on the given line of a file. The nodes remember their lines.
func FromValidJSONAt(text []byte, line int) *Node {
	p := jsonParser{text: string(text), line: line}
	p.next()
	return p.value()
}

// jsonParser builds trees from valid JSON. encoding/json's tokens are several times slower, and have no lines.
type jsonParser struct {
	text string
	// line is 0 for text that is from no file.
	at, line int
}

// next moves to the next value or closing bracket, and returns its first byte.
func (p *jsonParser) next() byte {
	for ; ; p.at++ {
		switch c := p.text[p.at]; {
		case c == '\n' && p.line > 0:
			p.line++
		case c > ' ' && c != ',' && c != ':':
			return c
		}
	}
}

func (p *jsonParser) value() (n *Node) {
	line := p.line
	switch p.text[p.at] {
	case '{':
		n = Map(p.children()...)
	case '[':
		n = List(p.children()...)
	case '"':
		n = p.quoted()
	default:
		n = p.literal()
	}
	n.Line = line
	return n
}

func (p *jsonParser) children() (children []*Node) {
	p.at++
	for c := p.next(); c != '}' && c != ']'; c = p.next() {
		children = append(children, p.value())
	}
	p.at++
	return children
}

func (p *jsonParser) quoted() *Node {
	end, escaped := p.at+1, false
	for ; p.text[end] != '"'; end++ {
		if p.text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	n := String(p.text[p.at+1 : end])
	if escaped {
		_ = json.Unmarshal([]byte(p.text[p.at:end+1]), &n.Value) // The text is valid.
	}
	if p.line > 0 {
		n.Style = yaml.DoubleQuotedStyle // Inputs may pass through kyaml's encoder, which would write "no" without quotes.
	}
	p.at = end + 1
	return n
}

func (p *jsonParser) literal() *Node {
	word := p.text[p.at:]
	if end := strings.IndexAny(word, ",]} \t\r\n"); end >= 0 {
		word = word[:end]
	}
	switch p.at += len(word); {
	case word == "null":
		return Null()
	case word == "true" || word == "false":
		return scalar(TagBool, word)
	case strings.ContainsAny(word, ".eE"):
		return scalar(TagFloat, word)
	}
	return scalar(TagInt, word)
}

// From returns the tree of a typed value, by its JSON tags. Only a type that
// JSON cannot express, which is a mistake in the program, makes it panic.
func From(value any) *Node {
	text, err := json.Marshal(value)
	if err == nil {
		var n *Node
		if n, err = FromJSON(text); err == nil {
			return n
		}
	}
	panic(fmt.Sprintf("%T has no JSON form: %v", value, err))
}
