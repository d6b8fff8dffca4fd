package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func containers(deployment *node.Node) []*node.Node {
	return node.Items(node.Get(deployment, "spec", "template", "spec", "containers"))
}

// mainContainer returns the container of that name, since a sidecar may come first, or else the first.
func mainContainer(deployment *node.Node, name string) *node.Node {
	all := containers(deployment)
	if len(all) == 0 {
		return nil
	}
	return all[max(0, slices.IndexFunc(all, func(c *node.Node) bool { return node.Text(c, "name") == name }))]
}

// flagValue returns the last value of --name, as --name=VALUE or --name VALUE. A bare flag is "true".
func flagValue(container *node.Node, name string) (value string) {
	args := slices.Concat(node.Items(node.Get(container, "command")), node.Items(node.Get(container, "args")))
	for i, arg := range args {
		flag, inline, hasValue := strings.Cut(arg.Value, "=")
		switch {
		case flag != "--"+name:
		case hasValue:
			value = inline
		case i+1 < len(args) && !strings.HasPrefix(args[i+1].Value, "-"):
			value = args[i+1].Value
		default:
			value = "true"
		}
	}
	return value
}

func flagIsOn(container *node.Node, name string) bool {
	on, _ := strconv.ParseBool(flagValue(container, name)) // An absent flag is off.
	return on
}

func envValue(container *node.Node, name string) (value string) {
	for _, variable := range node.Items(node.Get(container, "env")) {
		if node.Text(variable, "name") == name {
			value = node.Text(variable, "value")
		}
	}
	return value
}

// splitImage returns an image's repository, and its digest or else its tag.
func splitImage(image string) (repository, version string) {
	repository, version, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		return repository[:colon], cmp.Or(version, repository[colon+1:])
	}
	return repository, version
}

var selectorPath = node.Path{"spec", "selector"}

// selectorOf returns a Deployment's matchLabels, and whether they are its whole selector.
func selectorOf(o *object.Object) (matchLabels map[string]string, whole bool) {
	selector := node.Get(o.Node, selectorPath...)
	matchLabels = map[string]string{}
	for key, value := range node.Fields(node.Get(selector, "matchLabels")) {
		matchLabels[key] = value.Value
	}
	return matchLabels, len(node.Items(node.Get(selector, "matchExpressions"))) == 0
}
