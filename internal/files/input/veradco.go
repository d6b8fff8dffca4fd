package input

import (
	"reflect"
	"slices"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// VeradcoPolicy reads the text of a veradco configuration as a policy. It returns nil for any other YAML.
func VeradcoPolicy(name string, text []byte) (*object.Object, error) {
	documents, err := Documents(name, text)
	if err != nil || len(documents) != 1 || documents[0].Kind != "" {
		return nil, err
	}
	return AsPolicy(documents[0]), nil
}

// AsPolicy returns the AdmissionPolicy that a document is, or nil. A veradco configuration, which has neither
// apiVersion nor kind, becomes the spec of a policy named veradco.
func AsPolicy(o *object.Object) *object.Object {
	if o.Kind == schemas.KindAdmissionPolicy && (o.Group == schemas.Group || o.APIVersion == "") {
		return o
	}
	isPolicyField := func(key *node.Node) bool {
		return decode.TypeAt(reflect.TypeFor[schemas.AdmissionPolicySpec](), []string{key.Value}) != nil
	}
	if o.Kind != "" || o.APIVersion != "" || !node.IsMap(o.Node) || len(o.Node.Content) == 0 ||
		node.Get(o.Node, "plugins") == nil && !isPolicyField(o.Node.Content[0]) {
		return nil
	}
	metadata := node.With(node.StringMap(map[string]string{"name": "veradco"}), node.String("veradco"), "annotations", object.FormatAnnotation)
	policy := object.New(node.Map(
		node.String("apiVersion"), node.String(schemas.APIVersion), node.String("kind"), node.String(schemas.KindAdmissionPolicy),
		node.String("metadata"), metadata, node.String("spec"), o.Node))
	policy.File, policy.Lines, policy.Node.Line = o.File, o.Lines, o.Node.Line
	return policy
}

// isVeradcoConfig is stricter than AsPolicy, for files in a folder, where other tools' settings may have plugins too.
func isVeradcoConfig(n *node.Node) bool {
	for key := range node.Fields(n) {
		if !slices.Contains([]string{"plugins", "failOnPluginLoadingFails", "activateDiscovery", "activateCRD"}, key) {
			return false
		}
	}
	return slices.ContainsFunc(node.Items(node.Get(n, "plugins")), func(entry *node.Node) bool {
		return node.Text(entry, "name") != "" && node.Text(entry, "path") != ""
	})
}

func veradcoSkipped(config *node.Node) finding.Finding {
	return *problemAt(finding.VeradcoConfigSkipped, config.Line,
		"put it in a ConfigMap that an AdmissionPolicy names in veradcoConfigMap, or name the file on the command line", "this veradco configuration is not enforced")
}
