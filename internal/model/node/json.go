package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// JSON returns n as compact JSON, in its own key order.
func JSON(n *Node) []byte { return appendJSON(nil, n) }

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

// FromJSON parses one JSON value, keeping key order and every digit.
func FromJSON(text []byte) (*Node, error) {
	// Valid also bounds the nesting, which Token does not.
	if !json.Valid(text) {
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return readJSON(decoder)
}

func readJSON(decoder *json.Decoder) (*Node, error) {
	token, err := decoder.Token()
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	if token != json.Delim('{') && token != json.Delim('[') {
		return FromJSONToken(token), nil
	}
	var content []*Node
	for decoder.More() {
		child, err := readJSON(decoder)
		if err != nil {
			return nil, err
		}
		content = append(content, child)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	if token == json.Delim('{') {
		return Map(content...), nil
	}
	return List(content...), nil
}

// FromJSONToken returns the scalar for a token of a decoder that uses json.Number.
func FromJSONToken(token json.Token) *Node {
	switch value := token.(type) {
	case string:
		return String(value)
	case bool:
		return Bool(value)
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return scalar(TagFloat, string(value))
		}
		return scalar(TagInt, string(value))
	}
	return Null()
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
