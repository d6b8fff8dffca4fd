package rollouts

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// ownNames are the manager's names for those fields of a pod or container that it has too.
var ownNames = map[string]string{
	"nodeSelector": "nodePlacement.nodeSelector", "tolerations": "nodePlacement.tolerations",
	"resources": "controllerResources", "args": "extraCommandArgs",
}

// withPatchFixes tells how to get the effect of each unknown field that the Deployment or the controller's ConfigMap does have.
func (i install) withPatchFixes(m manager) finding.List {
	if !slices.ContainsFunc(m.findings, func(f finding.Finding) bool { return f.Is(finding.UnknownField) }) {
		return m.findings
	}
	fixes := i.pluginFixes(node.Get(m.Node, "spec", "plugins"))
	for _, parent := range []node.Path{{"spec"}, {"spec", "nodePlacement"}} {
		for key, value := range node.Fields(node.Get(m.Node, parent...)) {
			fixes[parent.Child(key).String()] = i.deploymentFix(key, value)
		}
	}
	findings := slices.Clone(m.findings)
	for n, f := range findings {
		if fix := fixes[f.Field]; fix != "" && f.Is(finding.UnknownField) {
			findings[n] = f.WithFix("%s", fix)
		}
	}
	return findings
}

const moveToPatch = "remove it, and add this input: "

func (i install) deploymentFix(key string, value *node.Node) string {
	target, entry := object.ID{Kind: "Deployment", Namespace: i.namespace, Name: rollouts.Name}, node.Map(node.String(key), value)
	switch {
	case ownNames[key] != "":
		return "move it to spec." + ownNames[key]
	case node.IsNull(value) || key == "name" || key == "selector": // No Patch may change these.
		return ""
	case fits[corev1.PodSpec](entry):
		return moveToPatch + i.mergeFor(target, key, entry, "spec", "template", "spec")
	case fits[corev1.Container](entry):
		container := node.With(entry, node.String(rollouts.Name), "name")
		return moveToPatch + i.mergeFor(target, key, node.List(container), "spec", "template", "spec", "containers")
	case key == "strategy" && node.Text(value, "type") == string(appsv1.RecreateDeploymentStrategyType):
		// The parameters of a rolling update are refused beside this type.
		return moveToPatch + i.mergeFor(target, key, node.With(entry, node.Null(), key, "rollingUpdate"), "spec")
	case fits[appsv1.DeploymentSpec](entry):
		return moveToPatch + i.mergeFor(target, key, entry, "spec")
	}
	return ""
}

func fits[T any](n *node.Node) bool { return len(decode.Into(n, new(T))) == 0 }

// pluginLists maps a list below spec.plugins to its key in the ConfigMap. The manager has only the first two.
var pluginLists = map[string]string{
	"trafficManagement": trafficPluginsKey, "metric": metricPluginsKey,
	"step": stepPluginsKey, "steps": stepPluginsKey, stepPluginsKey: stepPluginsKey,
}

// pluginOptions are the fields of a plugin that the controller has and the manager lacks.
var pluginOptions = []string{"args", "headersFrom", "disabled"}

// pluginFixes returns fixes by field. A list is one text in the ConfigMap, so its Patch has all of it.
func (i install) pluginFixes(plugins *node.Node) map[string]string {
	fixes, target := map[string]string{}, object.ID{Kind: "ConfigMap", Namespace: i.namespace, Name: rollouts.ConfigMapName}
	for name, list := range node.Fields(plugins) {
		key, at := pluginLists[name], node.Path{"spec", "plugins", name}
		if key == "" || !node.IsList(list) {
			continue
		}
		whole := list
		if all := i.trafficPlugins(); key == trafficPluginsKey && i.settings.OpenShiftPlugin.Enabled {
			whole = node.List(append(slices.Clip(list.Content), node.From(all[len(all)-1]))...)
		}
		patch := i.mergeFor(target, key, node.String(string(node.JSON(whole))), "data", key)
		fixes[at.String()] = moveToPatch + patch
		for n := range list.Content {
			for _, option := range pluginOptions {
				fixes[at.Index(n).Child(option).String()] = "remove it, and add this input, which replaces the whole list: " + patch
			}
		}
	}
	return fixes
}
