package diff

import (
	"encoding/json"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// parse returns the tree of what node.JSON wrote. It trusts the text, which makes
// it two to three times as fast as node.FromJSON: see BenchmarkParse.
func parse(compact []byte) *node.Node {
	n, _ := parseValue(string(compact))
	return n
}

func parseValue(text string) (n *node.Node, rest string) {
	switch text[0] {
	case '{':
		content, rest := parseChildren(text[1:])
		return node.Map(content...), rest
	case '[':
		content, rest := parseChildren(text[1:])
		return node.List(content...), rest
	case '"':
		return parseString(text)
	}
	end := strings.IndexAny(text, ",]}")
	if end < 0 {
		end = len(text)
	}
	switch word := text[:end]; word {
	case "null":
		return node.Null(), text[end:]
	case "true", "false":
		return node.Bool(word == "true"), text[end:]
	default:
		return node.FromJSONToken(json.Number(word)), text[end:]
	}
}

func parseChildren(text string) (content []*node.Node, rest string) {
	for text[0] != '}' && text[0] != ']' {
		if len(content) > 0 {
			text = text[1:] // A comma or a colon.
		}
		var child *node.Node
		child, text = parseValue(text)
		content = append(content, child)
	}
	return content, text[1:]
}

func parseString(text string) (n *node.Node, rest string) {
	end, escaped := 1, false
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if escaped {
		return node.String(unquoted(json.RawMessage(text[:end+1]))), text[end+1:]
	}
	return node.String(text[1:end]), text[end+1:]
}
