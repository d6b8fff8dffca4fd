package rollouts

import (
	"fmt"
	"regexp"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// userInfo is the part of a URL that a finding must not repeat.
var userInfo = regexp.MustCompile(`://[^/@\s"]+@`)

// patchFor returns a Patch for one object of an install, as YAML on one line. The purpose makes its name unique.
func (i install) patchFor(target object.ID, purpose string, patch *node.Node) string {
	selector := fmt.Sprintf("kind: %s, name: %s", target.Kind, target.Name)
	if target.Namespace != "" {
		selector += fmt.Sprintf(", namespace: %q", target.Namespace)
	}
	// The text is in single quotes, and its strings are templates.
	text := strings.NewReplacer("'", "''", "{{", "{{`{{`}}").Replace(string(node.JSON(patch)))
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s-%s}, spec: {target: {%s}, patch: '%s'}}",
		schemas.APIVersion, schemas.KindPatch, i.namespace, strings.ToLower(purpose), selector, userInfo.ReplaceAllString(text, "://USER:PASSWORD@"))
}

// mergeFor is patchFor with a strategic merge that sets one field.
func (i install) mergeFor(target object.ID, purpose string, value *node.Node, path ...string) string {
	head := node.With(node.StringMap(map[string]string{"kind": target.Kind}), node.String(target.Name), "metadata", "name")
	return i.patchFor(target, purpose, node.With(head, value, path...))
}
