package importer

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

var proxyVariables = []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}

func (r *liveRollouts) settings() schemas.RolloutsSettings {
	plain := plainInstall()
	settings := r.sharedByInstalls()
	settings.Image = cmp.Or(settings.Image, r.sharedRepository(plain))
	if r.operator != nil {
		settings = operatorSettings(r.operator)
	}
	settings.ServiceMonitor = r.serviceMonitor
	settings.OpenShiftPlugin = r.openShiftPlugin()
	return withoutDefaults(settings, plain)
}

func operatorSettings(operator *node.Node) schemas.RolloutsSettings {
	settings := schemas.RolloutsSettings{
		AllowedScope:    schemas.ScopeNamespace,
		Image:           envValue(operator, "ARGO_ROLLOUTS_IMAGE"),
		ImagePullPolicy: corev1.PullPolicy(envValue(operator, "IMAGE_PULL_POLICY")),
	}
	if !strings.EqualFold(envValue(operator, "NAMESPACE_SCOPED_ARGO_ROLLOUTS"), "true") {
		listed := strings.Fields(strings.ReplaceAll(envValue(operator, "CLUSTER_SCOPED_ARGO_ROLLOUTS_NAMESPACES"), ",", " "))
		settings.AllowedScope, settings.ClusterScopedNamespaces = schemas.ScopeCluster, slices.Compact(slices.Sorted(slices.Values(listed)))
	}
	for _, name := range proxyVariables {
		if envValue(operator, name) == "" {
			name = strings.ToLower(name)
		}
		if value := envValue(operator, name); value != "" {
			settings.Env = append(settings.Env, corev1.EnvVar{Name: name, Value: value})
		}
	}
	return settings
}

// sharedByInstalls recovers the settings of an operator that is not in the export.
func (r *liveRollouts) sharedByInstalls() schemas.RolloutsSettings {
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
			variable := func(n *node.Node) string { return envValue(n, name) }
			if value := r.shared(variable, variable); value != "" {
				settings.Env = append(settings.Env, corev1.EnvVar{Name: name, Value: value})
			}
		}
	}
	return settings
}

// sharedRepository returns the image setting for managers that all set a version, and so take only its repository.
func (r *liveRollouts) sharedRepository(plain rendering) string {
	if slices.ContainsFunc(r.installs, func(i install) bool { return i.manager == nil }) {
		return ""
	}
	repository := r.shared(func(container *node.Node) string {
		repository, _ := splitImage(node.Text(container, "image"))
		return repository
	}, func(spec *node.Node) string { return node.Text(spec, "image") })
	if repository == "" {
		return ""
	}
	_, version := splitImage(node.Text(plainContainer(plain), "image"))
	return repository + ":" + version
}

// shared returns the value on which the containers agree whose managers do not ask for one, or "".
func (r *liveRollouts) shared(ofContainer, ofManager func(*node.Node) string) string {
	values := tally{}
	for _, i := range r.installs {
		if i.manager == nil || ofManager(node.Get(i.manager.Node, "spec")) == "" {
			values.add(ofContainer(mainContainer(i.Node, rolloutsName)), i.Namespace)
		}
	}
	if len(values) > 1 {
		return ""
	}
	return values.commonest()
}

// openShiftPlugin goes by the installs' ConfigMaps. Without any, it goes by the operator, which always adds the plugin.
func (r *liveRollouts) openShiftPlugin() schemas.OpenShiftPluginSettings {
	locations, byOperator, hasConfig := tally{}, r.operator != nil, false
	for _, i := range r.installs {
		byOperator, hasConfig = byOperator || isOwnedByManager(i.Object), hasConfig || i.config != nil
		if location := openShiftLocation(i.configNode()); location != "" {
			locations.add(location, i.Namespace)
		}
	}
	if len(locations) == 0 && (hasConfig || !byOperator) {
		return schemas.OpenShiftPluginSettings{}
	}
	return schemas.OpenShiftPluginSettings{Enabled: true, Location: cmp.Or(locations.commonest(), envValue(r.operator, "OPENSHIFT_ROUTE_PLUGIN_LOCATION"))}
}

// plainInstall shows what precast renders unasked.
func plainInstall() rendering {
	return renderWith(
		schemas.RenderConfigSpec{Rollouts: schemas.RolloutsSettings{OpenShiftPlugin: schemas.OpenShiftPluginSettings{Enabled: true}}},
		schemas.AdoptionSpec{}, []*object.Object{newManager(placeholder, schemas.RolloutManagerSpec{})})
}

func plainContainer(plain rendering) *node.Node {
	return mainContainer(plain.objects[deploymentID(placeholder)].Build(), rolloutsName)
}

func withoutDefaults(settings schemas.RolloutsSettings, plain rendering) schemas.RolloutsSettings {
	container := plainContainer(plain)
	if settings.Image == node.Text(container, "image") {
		settings.Image = ""
	}
	if string(settings.ImagePullPolicy) == node.Text(container, "imagePullPolicy") {
		settings.ImagePullPolicy = ""
	}
	if settings.OpenShiftPlugin.Location == openShiftLocation(plain.objects[configID(placeholder)].Build()) {
		settings.OpenShiftPlugin.Location = ""
	}
	return settings
}
