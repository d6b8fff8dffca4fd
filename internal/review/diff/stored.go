package diff

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/model/apidefault"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

// onlyStored drops the changes that the API server would not see: another spelling of a value, or a default that is written out.
// The others stay as the user wrote them.
func onlyStored(changes []delta.Change, before, after *node.Node) []delta.Change {
	if !slices.ContainsFunc(changes, mayBeSpelling) || !isFullyKnown(before) || !isFullyKnown(after) {
		return changes
	}
	stored := byField(delta.Between(apidefault.Apply(before), apidefault.Apply(after)))
	seen := slices.DeleteFunc(slices.Clone(changes), apartFrom(stored))
	if len(seen) == len(changes) {
		return changes
	}
	// A field that only repeats its own default can still change that of another.
	isUnexplained := apartFrom(seen)
	return append(seen, slices.DeleteFunc(stored, func(c delta.Change) bool { return !isUnexplained(c) })...)
}

// apartFrom returns a test for changes that are neither within the field of one of these, nor around it.
func apartFrom(changes []delta.Change) func(delta.Change) bool {
	paths, parents := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		paths[storedPath(c)] = true
		for _, parent := range withParents(storedPath(c)) {
			parents[parent] = true
		}
	}
	return func(c delta.Change) bool {
		return !parents[storedPath(c)] && !slices.ContainsFunc(withParents(storedPath(c)), func(parent string) bool { return paths[parent] })
	}
}

func storedPath(c delta.Change) string {
	if isWithin(c.Path, "stringData") {
		return "data" + strings.TrimPrefix(c.Path, "stringData")
	}
	return c.Path
}

func withParents(path string) []string {
	all := []string{path}
	for i, c := range path {
		if c == '.' || c == '[' || c == ' ' {
			all = append(all, path[:i])
		}
	}
	return all
}

// mayBeSpelling is false for the commonest changes, which spares them a look at the object's type.
func mayBeSpelling(c delta.Change) bool {
	isQuantity := func(n *node.Node) bool {
		_, err := resource.ParseQuantity(n.Value)
		return err == nil
	}
	isText := func(n *node.Node) bool { return node.IsString(n) && n.Value != "" }
	if isText(c.Old) && isText(c.New) {
		return isQuantity(c.Old) && isQuantity(c.New)
	}
	isFreeText := isWithin(c.Path, "metadata.annotations", "spec.template.metadata.labels", "spec.template.metadata.annotations")
	return !isFreeText || node.IsMap(c.Old) || node.IsMap(c.New)
}

// isFullyKnown is false for a custom kind, and for an object with a field of a newer server, which decoding would drop.
func isFullyKnown(n *node.Node) bool {
	goType := kinds.GoType(node.Text(n, "apiVersion"), node.Text(n, "kind"))
	return goType != nil && len(decode.Into(n, reflect.New(goType).Interface())) == 0
}
