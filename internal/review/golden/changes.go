package golden

import (
	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/mask"
)

// describeChanges returns a line for each field that differs.
func describeChanges(id object.ID, want, got *node.Node) []string {
	var lines []string
	secrets := mask.For(id, want, got)
	for _, change := range delta.Between(want, got) {
		lines = append(lines, finding.Printable(secrets.Change(change).String()))
	}
	return lines
}
