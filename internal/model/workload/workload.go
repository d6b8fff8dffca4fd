// Package workload reads the images, flags and environment of a Deployment's containers.
package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// Containers returns the ordinary containers of a Deployment.
func Containers(deployment *node.Node) []*node.Node {
	return node.Items(node.Get(deployment, "spec", "template", "spec", "containers"))
}

// MainContainer returns the container of that name, since a sidecar may come first, or else the first.
func MainContainer(deployment *node.Node, name string) *node.Node {
	all := Containers(deployment)
	if len(all) == 0 {
		return nil
	}
	return all[max(0, slices.IndexFunc(all, func(c *node.Node) bool { return node.Text(c, "name") == name }))]
}

// FlagValue returns the last value of --name, as --name=VALUE or --name VALUE. A bare flag is "true".
func FlagValue(container *node.Node, name string) (value string) {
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

// FlagIsOn reports whether a boolean flag is true.
func FlagIsOn(container *node.Node, name string) bool {
	on, _ := strconv.ParseBool(FlagValue(container, name)) // An absent flag is off.
	return on
}

// EnvValue returns the literal value of an environment variable, or "".
func EnvValue(container *node.Node, name string) (value string) {
	for _, variable := range node.Items(node.Get(container, "env")) {
		if node.Text(variable, "name") == name {
			value = node.Text(variable, "value")
		}
	}
	return value
}

// SplitImage returns an image's repository, and its digest or else its tag.
func SplitImage(image string) (repository, version string) {
	repository, version, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		return repository[:colon], cmp.Or(version, repository[colon+1:])
	}
	return repository, version
}
