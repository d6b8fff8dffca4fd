package input

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// isVeradcoConfig recognises a list of plugins with their paths, beside nothing but veradco's switches.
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

// addVeradcoConfig reads a named file as a policy. One in a folder is left out, since kustomize and kpt could not pass it on.
func (s *source) addVeradcoConfig(out *result, config *node.Node) {
	out.manifests = true
	if !s.named {
		s.report(out, *problemAt(finding.VeradcoConfigSkipped, config.Line, "", "this veradco configuration is not enforced"))
		return
	}
	policy := node.Map(
		node.String("apiVersion"), node.String(schemas.APIVersion), node.String("kind"), node.String(schemas.KindAdmissionPolicy),
		node.String("metadata"), node.StringMap(map[string]string{"name": "veradco"}), node.String("spec"), config)
	policy.Line = config.Line
	s.keep(out, s.newObject(policy))
}
