package mask

import (
	"slices"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
)

// isSecret is true of a Secret's manifest and of a patch that targets Secrets, and false of a reference to a Secret.
func isSecret(n *node.Node) bool {
	has := func(key string) bool { return node.Get(n, key) != nil }
	return node.Text(n, "kind") == "Secret" && slices.ContainsFunc([]string{"metadata", "data", "stringData"}, has) ||
		node.Text(n, "target", "kind") == "Secret" && has("patch")
}

// nameOf returns a key that is unique among the Secrets of one tree.
func nameOf(secret *node.Node) string {
	if node.Text(secret, "kind") != "Secret" {
		return string(node.JSON(node.Get(secret, "target")))
	}
	return node.Text(secret, "metadata", "namespace") + "/" + node.Text(secret, "metadata", "name")
}

// secretsBelow returns the paths of the Secrets in a tree. A list's item is given by index and by name, as reports use both.
func secretsBelow(n *node.Node) []string {
	var paths []string
	for key, field := range node.Fields(n) {
		for _, rest := range secretsAt(field) {
			paths = append(paths, delta.Concat(node.Path{key}.String(), rest))
		}
	}
	for i, item := range node.Items(n) {
		for _, rest := range secretsAt(item) {
			paths = append(paths, delta.Concat(node.Path{}.Index(i).String(), rest), delta.Concat("[name="+node.Text(item, "name")+"]", rest))
		}
	}
	return paths
}

func secretsAt(n *node.Node) []string {
	switch {
	case node.IsScalar(n):
		return nil
	case isSecret(n):
		return []string{""}
	}
	return secretsBelow(n)
}
