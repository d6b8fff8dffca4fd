package diff

import (
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/review/mask"
)

// line is a changed field with its values as JSON, or "" where it is absent. It is comparable, and holds no secret.
type line struct{ path, before, after string }

// byField splits an added or removed mapping into its keys, so that a new label is one change whether or not there were others.
func byField(changes []delta.Change) []delta.Change {
	var all []delta.Change
	for _, c := range changes {
		isListItem := strings.HasSuffix(c.Path, "]") && !strings.HasSuffix(c.Path, `"]`)
		var inner []delta.Change
		switch {
		case isListItem:
		case node.IsNull(c.Old) && node.IsMap(c.New):
			inner = delta.Between(node.Map(), c.New)
		case node.IsNull(c.New) && node.IsMap(c.Old):
			inner = delta.Between(c.Old, node.Map())
		}
		if len(inner) == 0 {
			all = append(all, c)
		}
		for i := range inner {
			inner[i].Path = delta.Concat(c.Path, inner[i].Path)
		}
		all = append(all, byField(inner)...)
	}
	return all
}

// essentials returns the images and data of a created or pruned object. With all of its fields, no two objects would fold into one entry.
func essentials(it *item, n *node.Node, pruned bool) []delta.Change {
	var changes []delta.Change
	add := func(path string, value *node.Node) {
		if value != nil && pruned {
			changes = append(changes, delta.Change{Path: path, Old: value})
		} else if value != nil {
			changes = append(changes, delta.Change{Path: path, New: value})
		}
	}
	for _, container := range node.Items(node.Get(n, "spec", "template", "spec", "containers")) {
		add(containersPath+"[name="+node.Text(container, "name")+"].image", node.Get(container, "image"))
	}
	if it.Is("", "Secret") || it.Is("", "ConfigMap") {
		add("data", node.Get(n, "data"))
		add("stringData", node.Get(n, "stringData"))
	}
	return byField(changes)
}

const containersPath = "spec.template.spec.containers"

// lines masks Secrets. Every value in a report passes through it.
func lines(secrets mask.Mask, changes []delta.Change) []line {
	all := make([]line, len(changes))
	for i, c := range changes {
		c = secrets.Change(c)
		all[i] = line{path: c.Path, before: asJSON(c.Old), after: asJSON(c.New)}
	}
	return all
}

func asJSON(n *node.Node) string {
	if n == nil {
		return ""
	}
	return string(node.JSON(n))
}
