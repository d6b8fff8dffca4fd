package rollouts

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/rbac"
	"precast.dev/precast/schemas"
)

// pluginRules are the rights that traffic plugins need beyond controllerRules, by the name that each insists on.
// The first rule is for the routes. They are not granted unasked, so that an upgrade of precast widens no role.
var pluginRules = map[string][]rbacv1.PolicyRule{
	"argoproj-labs/gatewayAPI": {
		rbac.Rule("gateway.networking.k8s.io", "httproutes grpcroutes tcproutes tlsroutes", "get list update"),
		// Releases up to v0.12 keep their state in a ConfigMap beside the routes. A create cannot be limited to a name.
		rbac.Rule("core", "configmaps", "create"),
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"argo-gatewayapi-configmap"}, Verbs: []string{"update"}},
	},
	"argoproj-labs/contour": {rbac.Rule("projectcontour.io", "httpproxies", "get patch")},
	"hashicorp/consul":      {rbac.Rule("consul.hashicorp.com", "servicesplitters serviceresolvers", "get update")},
	"solo-io/glooedge":      {rbac.Rule("gateway.solo.io", "virtualservices routetables", "get list patch")},
	"solo-io/glooplatform":  {rbac.Rule("networking.gloo.solo.io", "routetables", "get list patch")},
}

// checkPluginRights looks at the patched install, since a Patch may add a plugin as well as its rights.
func (r recipe) checkPluginRights(patched []*generate.Object) (findings finding.List) {
	role := patched[slices.IndexFunc(patched, func(o *generate.Object) bool { return o.Kind == "Role" || o.Kind == "ClusterRole" })]
	for _, plugin := range readPlugins(patched[indexOf(patched, "ConfigMap")].Build(), trafficPluginsKey) {
		needed := pluginRules[plugin.Name]
		if needed == nil || mayRoute(append(rulesOf(role.Build()), boundRules(r.in, r.manager.Namespace)...), needed[0]) {
			continue
		}
		place, isIt := finding.At(r.manager.Object), func(p schemas.RolloutsPlugin) bool { return p.Name == plugin.Name }
		if n := slices.IndexFunc(r.manager.spec.Plugins.TrafficManagement, isIt); n >= 0 {
			place = finding.At(r.manager.Object, node.Path{"spec", "plugins", "trafficManagement"}.Index(n)...)
		}
		var additions []*node.Node
		for _, rule := range needed {
			additions = append(additions, node.With(node.StringMap(map[string]string{"op": "add", "path": "/rules/-"}), node.From(rule), "value"))
		}
		group := needed[0].APIGroups[0]
		findings.Add(finding.New(rollouts.PluginRightsMissing, place,
			"the plugin %s cannot shift traffic, as the controller may not read and change %s of %s", plugin.Name, finding.Enumerate(needed[0].Resources), group,
		).WithFix("add this input: %s", r.install().patchFor(role.ID, group, node.List(additions...))))
	}
	return findings
}

// mayRoute asks for one resource only, since a user may grant just the kinds of route that are in use.
func mayRoute(held []rbacv1.PolicyRule, needed rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(needed.Resources, func(resource string) bool {
		may := func(verb string) bool {
			return slices.Contains(needed.Verbs, verb) && slices.ContainsFunc(held, func(rule rbacv1.PolicyRule) bool {
				return rbac.Covers(rule.APIGroups, needed.APIGroups[0]) && rbac.Covers(rule.Resources, resource) && rbac.Covers(rule.Verbs, verb)
			})
		}
		return may("get") && (may("update") || may("patch"))
	})
}

// boundRules returns what the user's own roles and bindings among the inputs give an install's ServiceAccount.
func boundRules(in *generate.Inputs, namespace string) (rules []rbacv1.PolicyRule) {
	for _, o := range slices.Concat(in.OfKind(rbacv1.GroupName, "ClusterRoleBinding"), in.OfKind(rbacv1.GroupName, "RoleBinding")) {
		var binding rbacv1.RoleBinding
		decode.Into(o.Node, &binding) // What does not fit grants nothing.
		if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
			return s.Kind == rbacv1.ServiceAccountKind && s.Name == rollouts.Name && (s.Namespace == namespace || s.Namespace == "" && o.Namespace == namespace)
		}) {
			continue
		}
		for _, role := range in.OfKind(rbacv1.GroupName, binding.RoleRef.Kind) {
			if isReferred(role.ID, binding) {
				rules = append(rules, rulesOf(role.Node)...)
			}
		}
	}
	return rules
}

func isReferred(role object.ID, binding rbacv1.RoleBinding) bool {
	return role.Name == binding.RoleRef.Name && (role.Kind == "ClusterRole" || role.Namespace == binding.Namespace)
}

func rulesOf(role *node.Node) (rules []rbacv1.PolicyRule) {
	decode.Into(node.Get(role, "rules"), &rules) // What does not fit grants nothing.
	return rules
}
