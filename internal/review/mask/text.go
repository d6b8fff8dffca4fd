package mask

import (
	"encoding/base64"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
)

var (
	// secretKind matches in YAML and in JSON, however often that is quoted.
	secretKind = regexp.MustCompile(`kind\W+Secret\b`)
	separator  = regexp.MustCompile(`(?m)^---(?:[ \t]*\r?\n|[ \t]+|$)`)
)

// text masks the Secrets among the documents of a text, and leaves the others as they are written.
// Base64, as in binaryData, is masked whole if it holds one.
func (m *masker) text(text string) string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && len(decoded) > 0 && (&masker{}).text(string(decoded)) != string(decoded) {
		return m.hide("base64", node.String(text)).Value
	}
	if !strings.Contains(text, "Secret") {
		return text
	}
	var out strings.Builder
	separators := append(separator.FindAllString(text, -1), "")
	for i, document := range separator.Split(text, -1) {
		out.WriteString(m.document(i, document) + separators[i])
	}
	return out.String()
}

func (m *masker) document(index int, text string) string {
	lower := strings.ToLower(text)
	if hasData := strings.Count(lower, "data") > strings.Count(lower, "metadata"); !hasData || !secretKind.MatchString(text) {
		return text
	}
	root := parse(text)
	if root == nil {
		// In a template, nothing says where the values end.
		return m.hide("document "+strconv.Itoa(index), node.String(text)).Value + "\n"
	}
	shown := m.search(root)
	switch {
	case shown == root:
		return text
	case root.Style == yaml.FlowStyle && !strings.Contains(text, "\n"):
		return string(node.JSON(shown))
	}
	return strings.TrimPrefix(string(emit.Document(nil, shown)), "---\n")
}

// parse returns nil unless the text is one plain tree, with nothing after it.
func parse(text string) *node.Node {
	var document, rest yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&document) != nil || !errors.Is(decoder.Decode(&rest), io.EOF) ||
		len(document.Content) != 1 || !isPlain(document.Content[0]) {
		return nil
	}
	return document.Content[0]
}

// isPlain reports whether a tree is a collection in which each value has one place, under a key of its own.
func isPlain(n *node.Node) bool {
	keys := map[string]bool{}
	for i, child := range n.Content {
		if node.IsMap(n) && i%2 == 0 {
			if !node.IsScalar(child) || keys[child.Value] {
				return false
			}
			keys[child.Value] = true
		}
		if !node.IsScalar(child) && !isPlain(child) {
			return false
		}
	}
	return node.IsMap(n) || node.IsList(n)
}
