package input

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

// resemblesManifest reports whether a parsed document was meant to be a manifest.
// One familiar key is not enough: a Chart.yaml has apiVersion, and chart values may have kind.
func (s *source) resemblesManifest(n *node.Node) bool {
	switch {
	case node.IsList(n):
		return slices.ContainsFunc(n.Content, hasType)
	case !node.IsMap(n):
		return looksLikeManifest([]byte(n.Value))
	case isToolConfig(n):
		return false
	case hasType(n):
		return true
	case isChartFile(s.name) && node.Get(n, "metadata", "name") == nil:
		return false
	}
	apiVersion := node.Text(n, "apiVersion")
	if strings.Contains(apiVersion, "/") || len(n.Content) == 2 && hasKeyLike(n, "apiVersion") {
		return true
	}
	typed := hasKeyLike(n, "apiVersion") || hasKeyLike(n, "kind")
	body := node.Get(n, "spec") != nil || node.Get(n, "data") != nil || node.Get(n, "items") != nil
	return hasKeyLike(n, "apiVersion") && hasKeyLike(n, "kind") ||
		typed && (body || hasKeyLike(n, "metadata")) ||
		body && node.Get(n, "metadata", "name") != nil
}

func hasType(n *node.Node) bool {
	return node.Text(n, "apiVersion") != "" && node.Text(n, "kind") != ""
}

func isChartFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	return base == "chart.yaml" || strings.Contains(base, "values")
}

func hasKeyLike(n *node.Node, key string) bool {
	written := keyLike(n, key)
	return written != "" && written != "appVersion"
}

// keyLike returns the key of a mapping that is, or misspells, the wanted one.
func keyLike(n *node.Node, wanted string) string {
	if node.Get(n, wanted) != nil {
		return wanted
	}
	for key := range node.Fields(n) {
		if text.Distance(key, wanted) <= (len(wanted)+2)/5 {
			return key
		}
	}
	return ""
}

// jsonAPIVersion finds a manifest in JSON below a comment, a code fence or a tool's warning.
var jsonAPIVersion = regexp.MustCompile(`"apiVersion"\s*:\s*"`)

// looksLikeManifest recognises a manifest in text that cannot be parsed: by apiVersion or kind at the top
// level or, where brackets hide the level, by an apiVersion with text for its value.
func looksLikeManifest(text []byte) bool {
	if jsonAPIVersion.Match(text) {
		return true
	}
	top := -1
	for at, line := range wholeFile(text).lines() {
		if hasMarker(line, "---") {
			top, line = -1, line[len("---"):]
		}
		if isBlank(line) || hasPrefix(line, "%") {
			continue
		}
		indent := skipSpace(line, 0)
		if top < 0 {
			top = indent
			if bracket := line[indent]; (bracket == '{' || bracket == '[') && !hasPrefix(line[indent:], "{{") {
				return hasFlowAPIVersion(text[at.offset:])
			}
		}
		if indent <= top && (startsWithKey(line[indent:], "apiVersion") || startsWithKey(line[indent:], "kind")) {
			return true
		}
	}
	return false
}

func startsWithKey(line []byte, key string) bool {
	rest, found := bytes.CutPrefix(bytes.TrimLeft(line, `"'`), []byte(key))
	return found && (len(rest) == 0 || strings.IndexByte(":\"' \t\n", rest[0]) >= 0)
}

func hasFlowAPIVersion(text []byte) bool {
	for {
		var found bool
		if _, text, found = bytes.Cut(text, []byte("apiVersion")); !found {
			return false
		}
		rest, isKey := bytes.CutPrefix(bytes.TrimLeft(text, "\"' "), []byte(":"))
		if isKey && !hasPrefix(rest[skipSpace(rest, 0):], "{") {
			return true
		}
	}
}
