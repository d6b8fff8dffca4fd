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
	if len(stored) == 0 {
		return nil
	}
	paths, parents := map[string]bool{}, map[string]bool{}
	for _, c := range stored {
		paths[c.Path] = true
		for _, parent := range withParents(c.Path) {
			parents[parent] = true
		}
	}
	seen := slices.DeleteFunc(slices.Clone(changes), func(c delta.Change) bool {
		path := c.Path
		if isWithin(path, "stringData") {
			path = "data" + strings.TrimPrefix(path, "stringData")
		}
		return !parents[path] && !slices.ContainsFunc(withParents(path), func(parent string) bool { return paths[parent] })
	})
	if len(seen) == 0 {
		return changes // They change a default.
	}
	return seen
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
	return !isWithin(c.Path, "metadata.annotations", "spec.template.metadata.labels", "spec.template.metadata.annotations") || node.IsMap(c.Old) || node.IsMap(c.New)
}

// isFullyKnown is false for a custom kind, and for an object with a field of a newer server, which decoding would drop.
func isFullyKnown(n *node.Node) bool {
	goType := kinds.GoType(node.Text(n, "apiVersion"), node.Text(n, "kind"))
	return goType != nil && len(decode.Into(n, reflect.New(goType).Interface())) == 0
}
