package render

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// readConfig finds the one RenderConfig, lays the host's settings over it, and decodes it.
func readConfig(in *generate.Inputs, objects []*object.Object, opts Options, findings *finding.List) {
	var configs []*object.Object
	for _, o := range objects {
		if o.APIVersion == schemas.APIVersion && o.Kind == schemas.KindRenderConfig && o.Name != "" {
			configs = append(configs, o)
		}
	}
	slices.SortFunc(configs, compareInputs)
	// Copies that differ are reported with the other inputs' copies.
	configs = slices.CompactFunc(configs, func(a, b *object.Object) bool { return a.ID == b.ID })
	settings := map[string]string{}
	switch given := opts.FunctionConfig; {
	case given == nil:
	case given.Is("", "ConfigMap"):
		for key, value := range node.Fields(node.Get(given.Node, "data")) {
			settings[settingOf(key)] = node.Text(value)
		}
	case given.APIVersion == schemas.APIVersion && given.Kind == schemas.KindRenderConfig:
		configs = append(configs, given)
	default:
		findings.Add(finding.New(finding.InvalidFunctionConfig, finding.At(given), "is not a ConfigMap, nor a RenderConfig of %s", schemas.APIVersion))
	}
	maps.Copy(settings, opts.Settings)

	if in.Config = withSettings(onlyConfig(configs, findings), settings); in.Config != nil {
		config, problems := decode.Input[schemas.RenderConfig](in.Config)
		findings.Add(problems...)
		in.Settings = config.Spec
	}
}

// settingOf returns the setting for a key of a function's ConfigMap, which may be the name of a parameter.
func settingOf(key string) string {
	for _, p := range registry.Parameters() {
		if p.Name == key {
			return p.Setting
		}
	}
	return key
}

func onlyConfig(configs []*object.Object, findings *finding.List) *object.Object {
	if len(configs) == 0 {
		return nil
	}
	first := configs[0]
	for _, other := range configs[1:] {
		// A host delivers one file both as the function config and among the items.
		if other.Name != first.Name || !node.Equal(node.Get(other.Node, "spec"), node.Get(first.Node, "spec")) {
			findings.Add(finding.New(finding.MultipleRenderConfigs, finding.At(other),
				"there is also %s", strings.TrimSuffix(first.String()+" in "+finding.At(first).Position(), " in ")))
		}
	}
	return first
}

func withSettings(config *object.Object, settings map[string]string) *object.Object {
	if len(settings) == 0 {
		return config
	}
	if config == nil {
		config = object.New(node.Map(
			node.String("apiVersion"), node.String(schemas.APIVersion),
			node.String("kind"), node.String(schemas.KindRenderConfig),
			node.String("metadata"), node.StringMap(map[string]string{"name": "precast"}),
		))
	}
	n := config.Node
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		path := node.Path{"spec"}.Child(strings.Split(key, ".")...)
		n = node.With(n, settingValue(path, settings[key]), path...)
	}
	return config.WithNode(n)
}

// settingValue reads text as whatever the setting takes: text, a YAML value, or a list with commas.
func settingValue(path node.Path, text string) *node.Node {
	readings := []*node.Node{node.String(text)}
	if asJSON, err := yaml.YAMLToJSON([]byte(text)); err == nil {
		if value, err := node.FromJSON(asJSON); err == nil {
			readings = append(readings, value)
		}
	}
	var words []*node.Node
	for word := range strings.SplitSeq(text, ",") {
		words = append(words, node.String(strings.TrimSpace(word)))
	}
	for _, value := range append(readings, node.List(words...)) {
		if len(decode.Into(node.With(nil, value, path...), new(schemas.RenderConfig))) == 0 {
			return value
		}
	}
	return readings[0]
}
