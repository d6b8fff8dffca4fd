package rollouts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/schemas"
)

const (
	configHashAnnotation = schemas.Group + "/config-hash"
	trafficPluginsKey    = "trafficRouterPlugins"
	metricPluginsKey     = "metricProviderPlugins"
	stepPluginsKey       = "stepPlugins"

	openShiftPlugin         = "argoproj-labs/openshift"
	openShiftPluginLocation = "https://github.com/argoproj-labs/rollouts-plugin-trafficrouter-openshift/releases/download/" +
		"commit-8d0b3c6c5c18341f9f019cf1015b56b0d0c6085b/rollouts-plugin-trafficrouter-openshift-linux-amd64"
)

func (i install) configMap() any {
	return &corev1.ConfigMap{TypeMeta: coreType("ConfigMap"), ObjectMeta: i.meta(rollouts.ConfigMapName), Data: map[string]string{
		trafficPluginsKey: pluginText(i.trafficPlugins()),
		metricPluginsKey:  pluginText(i.spec.Plugins.Metric),
	}}
}

func (i install) trafficPlugins() []schemas.RolloutsPlugin {
	listed, setting := i.spec.Plugins.TrafficManagement, i.settings.OpenShiftPlugin
	if !setting.Enabled {
		return listed
	}
	return append(slices.Clip(listed), schemas.RolloutsPlugin{Name: openShiftPlugin, Location: cmp.Or(setting.Location, openShiftPluginLocation)})
}

// configHash returns the pod annotation that restarts the controller, which reads its plugin lists only at start.
func (i install) configHash() map[string]string {
	traffic, metric := i.trafficPlugins(), i.spec.Plugins.Metric
	if len(traffic)+len(metric) == 0 {
		return nil
	}
	sum := sha256.Sum256([]byte(pluginText(traffic) + "---\n" + pluginText(metric)))
	return map[string]string{configHashAnnotation: fmt.Sprintf("%x", sum)}
}

// pluginText returns a list sorted by name, with the first entry of each. It uses the
// operator's YAML library, so that taking over its ConfigMap changes no byte.
func pluginText(plugins []schemas.RolloutsPlugin) string {
	sorted := slices.SortedStableFunc(slices.Values(plugins), func(a, b schemas.RolloutsPlugin) int { return cmp.Compare(a.Name, b.Name) })
	text, _ := yaml.Marshal(slices.CompactFunc(sorted, func(a, b schemas.RolloutsPlugin) bool { return a.Name == b.Name })) // Strings always marshal.
	return string(text)
}

var (
	pluginName     = regexp.MustCompile(`^[a-zA-Z0-9-]+/[a-zA-Z0-9_.-]+$`)
	pluginChecksum = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func checkPlugins(at field, plugins schemas.RolloutsPlugins) {
	for i, plugin := range plugins.TrafficManagement {
		entry := at.child("trafficManagement").index(i)
		checkPlugin(entry, plugin)
		if plugin.Name == openShiftPlugin {
			entry.child("name").report(rollouts.ReservedPluginName, "%s is the name of the built-in plugin", plugin.Name)
		}
	}
	for i, plugin := range plugins.Metric {
		checkPlugin(at.child("metric").index(i), plugin)
	}
}

func checkPlugin(at field, plugin schemas.RolloutsPlugin) {
	if name := at.child("name"); name.require(plugin.Name) && !pluginName.MatchString(plugin.Name) {
		name.invalid(fmt.Sprintf("the controller would exit on the plugin name %q", plugin.Name),
			"write OWNER/NAME, such as argoproj-labs/gatewayAPI")
	}
	if location := at.child("location"); location.require(plugin.Location) {
		checkLocation(location, plugin.Location)
	}
	if plugin.SHA256 != "" && !pluginChecksum.MatchString(plugin.SHA256) {
		at.child("sha256").report(rollouts.OddPluginChecksum, "%q is not 64 lower-case hex digits", plugin.SHA256)
	}
}

// checkLocation does not repeat the location, which may hold a password.
func checkLocation(at field, location string) {
	u, err := url.Parse(location)
	if err == nil && (u.Scheme == "file" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "") {
		return
	}
	at.report(rollouts.OddPluginLocation, "is not an http, https or file URL, so the controller would exit at start")
}
