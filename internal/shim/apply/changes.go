package apply

import (
	"maps"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/mask"
)

// describeChanges lists the fields that differ, less the server's and the shim's bookkeeping.
func describeChanges(id object.ID, before, after map[string]any) []string {
	var lines []string
	live, wanted := withoutBookkeeping(before), withoutBookkeeping(after)
	secrets := mask.For(id, live, wanted)
	for _, change := range delta.Between(live, wanted) {
		lines = append(lines, secrets.Change(change).String())
	}
	return lines
}

func withoutBookkeeping(fields map[string]any) *node.Node {
	fields = maps.Clone(fields)
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"], "finalizers": metadata["finalizers"]}
	n := object.Desired(node.From(fields))
	for _, field := range []string{"labels", "annotations"} {
		if !node.IsMap(node.Get(n, "metadata", field)) {
			n = node.With(n, node.Map(), "metadata", field)
		}
		for _, key := range []string{appliedKey, batchLabel, sealedAnnotation} {
			n = node.Without(n, "metadata", field, key)
		}
	}
	return n
}

// changeDigest is equal for pod templates that get the same new values.
func changeDigest(before, after any) string {
	var text []byte
	for _, change := range delta.Between(node.From(before), node.From(after)) {
		text = append(append(text, change.Path...), node.JSON(change.New)...)
	}
	return shortDigest(text)
}
