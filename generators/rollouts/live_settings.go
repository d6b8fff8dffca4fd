package rollouts

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

var proxyVariables = []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}

func (r *liveCluster) settings() schemas.RolloutsSettings {
	settings := r.sharedByInstalls()
	settings.Image = cmp.Or(settings.Image, r.sharedRepository())
	if r.operator != nil {
		settings = operatorSettings(r.operator)
	}
	settings.ServiceMonitor, settings.OpenShiftPlugin = r.serviceMonitor, r.openShiftPlugin()
	omitDefault(&settings.Image, install{}.image())
	omitDefault(&settings.ImagePullPolicy, corev1.PullIfNotPresent)
	omitDefault(&settings.OpenShiftPlugin.Location, openShiftPluginLocation)
	return settings
}

func omitDefault[T ~string](setting *T, defaultValue T) {
	if *setting == defaultValue {
		*setting = ""
	}
}

func operatorSettings(operator *node.Node) schemas.RolloutsSettings {
	settings := schemas.RolloutsSettings{
		AllowedScope:    schemas.ScopeNamespace,
		Image:           workload.EnvValue(operator, "ARGO_ROLLOUTS_IMAGE"),
		ImagePullPolicy: corev1.PullPolicy(workload.EnvValue(operator, "IMAGE_PULL_POLICY")),
	}
	if !strings.EqualFold(workload.EnvValue(operator, "NAMESPACE_SCOPED_ARGO_ROLLOUTS"), "true") {
		listed := strings.Fields(strings.ReplaceAll(workload.EnvValue(operator, "CLUSTER_SCOPED_ARGO_ROLLOUTS_NAMESPACES"), ",", " "))
		settings.AllowedScope, settings.ClusterScopedNamespaces = schemas.ScopeCluster, slices.Compact(slices.Sorted(slices.Values(listed)))
	}
	for _, name := range proxyVariables {
		if workload.EnvValue(operator, name) == "" {
			name = strings.ToLower(name)
		}
		if value := workload.EnvValue(operator, name); value != "" {
			settings.Env = append(settings.Env, corev1.EnvVar{Name: name, Value: value})
		}
	}
	return settings
}

// sharedByInstalls recovers the settings of an operator that is not in the export.
func (r *liveCluster) sharedByInstalls() schemas.RolloutsSettings {
	field := func(name string) func(*node.Node) string {
		return func(n *node.Node) string { return node.Text(n, name) }
	}
	imageOrVersion := func(spec *node.Node) string { return node.Text(spec, "image") + node.Text(spec, "version") }
	settings := schemas.RolloutsSettings{
		Image:           r.shared(field("image"), imageOrVersion),
		ImagePullPolicy: corev1.PullPolicy(r.shared(field("imagePullPolicy"), field("imagePullPolicy"))),
	}
	for _, upper := range proxyVariables {
		for _, name := range []string{upper, strings.ToLower(upper)} {
			variable := func(n *node.Node) string { return workload.EnvValue(n, name) }
			if value := r.shared(variable, variable); value != "" {
				settings.Env = append(settings.Env, corev1.EnvVar{Name: name, Value: value})
			}
		}
	}
	return settings
}

// sharedRepository returns the image setting for managers that all set a version, and so take only its repository.
func (r *liveCluster) sharedRepository() string {
	if slices.ContainsFunc(r.installs, func(i liveInstall) bool { return i.manager == nil }) {
		return ""
	}
	repository := r.shared(func(container *node.Node) string {
		repository, _ := workload.SplitImage(node.Text(container, "image"))
		return repository
	}, func(spec *node.Node) string { return node.Text(spec, "image") })
	if repository == "" {
		return ""
	}
	return repository + ":" + defaultVersion
}

// shared returns the value on which the containers agree whose managers do not ask for one, or "".
func (r *liveCluster) shared(ofContainer, ofManager func(*node.Node) string) string {
	values := adopt.Tally{}
	for _, i := range r.installs {
		if i.manager == nil || ofManager(node.Get(i.manager.Node, "spec")) == "" {
			values.Add(ofContainer(workload.MainContainer(i.Node, rollouts.Name)), i.Namespace)
		}
	}
	if len(values) > 1 {
		return ""
	}
	return values.MostCommon()
}

// openShiftPlugin goes by the installs' ConfigMaps. Without any, it goes by the operator, which always adds the plugin.
func (r *liveCluster) openShiftPlugin() schemas.OpenShiftPluginSettings {
	locations, byOperator, hasConfig := adopt.Tally{}, r.operator != nil, false
	for _, i := range r.installs {
		byOperator, hasConfig = byOperator || owningManager(i.Object) != "", hasConfig || i.config != nil
		listed := i.plugins(trafficPluginsKey)
		if at := slices.IndexFunc(listed, isOpenShiftPlugin); at >= 0 && listed[at].Location != "" {
			locations.Add(listed[at].Location, i.Namespace)
		}
	}
	if len(locations) == 0 && (hasConfig || !byOperator) {
		return schemas.OpenShiftPluginSettings{}
	}
	return schemas.OpenShiftPluginSettings{
		Enabled:  true,
		Location: cmp.Or(locations.MostCommon(), workload.EnvValue(r.operator, "OPENSHIFT_ROUTE_PLUGIN_LOCATION")),
	}
}
