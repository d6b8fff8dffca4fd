package golden

import (
	"strings"

	"precast.dev/precast/internal/delta"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

// describeChanges returns a line for each field that differs. Reports end up in CI logs, so a Secret shows
// only its keys: its annotations too may hold a copy of its data.
func describeChanges(id object.ID, want, got *node.Node) []string {
	var lines []string
	for _, change := range delta.Between(want, got) {
		if id.Is("", "Secret") && change.Path != "type" && !strings.HasPrefix(change.Path, "metadata.labels") {
			change.Old, change.New = hidden(change.Old), hidden(change.New)
		}
		lines = append(lines, finding.Printable(change.String()))
	}
	return lines
}

func hidden(n *node.Node) *node.Node {
	if n == nil {
		return nil
	}
	if !node.IsMap(n) {
		return node.String("(hidden)")
	}
	var content []*node.Node
	for key, value := range node.Fields(n) {
		content = append(content, node.String(key), hidden(value))
	}
	return node.Map(content...)
}
