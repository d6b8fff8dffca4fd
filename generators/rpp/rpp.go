// Package rpp turns a RegistryPackagesProxy into the ConfigMap by which precast-shim finds
// Deckhouse's registry-packages-proxy, and the RBAC that lets it and d8 download from it.
package rpp

import (
	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Generator builds the objects of every RegistryPackagesProxy.
type Generator struct{}

// Generate returns one ClusterRole for all proxies, and the objects of each. What Deckhouse's module owns is left out.
func (Generator) Generate(in *generate.Inputs) generate.Output {
	var out generate.Output
	sources, nodes := in.OfKind(schemas.Group, schemas.KindRegistryPackagesProxy), in.OfKind("", "Node")
	options := make([][]option, len(sources))
	moduleOwnsRole := false // There is one ClusterRole, so one proxy says it for all.
	for i, source := range sources {
		var findings finding.List
		options[i], findings = read(source, nodes)
		out.Findings.Add(findings...)
		moduleOwnsRole = moduleOwnsRole || newProxy(options[i]).moduleOwnsRole
	}
	if out.Findings.Add(checkDuplicates(sources)...); out.Findings.Failed() || len(sources) == 0 {
		return out
	}
	if !moduleOwnsRole {
		out.Objects = append(out.Objects, build(sources[0], nil, downloadRole))
	}
	for i, source := range sources {
		out.Objects = append(out.Objects, namespaced(source, options[i], moduleOwnsRole)...)
	}
	return out
}

func namespaced(source *object.Object, options []option, moduleOwnsRole bool) (objects []*generate.Object) {
	p := newProxy(options)
	if !p.moduleOwnsConfigMap {
		objects = append(objects, build(source, options, configMap))
	}
	if len(p.subjects) > 0 {
		objects = append(objects, build(source, options, binding("ClusterRole", rpp.RoleName)))
	}
	if moduleOwnsRole {
		objects = append(objects, build(source, options, discoveryRole))
		if len(p.subjects) > 0 {
			objects = append(objects, build(source, options, binding("Role", rpp.DiscoveryRoleName)))
		}
	}
	return objects
}

// checkDuplicates reports proxies that share a namespace, and would therefore generate the same ConfigMap.
func checkDuplicates(sources []*object.Object) finding.List {
	var findings finding.List
	first := map[string]*object.Object{}
	for _, source := range sources {
		namespace := namespaceOf(source)
		earlier, taken := first[namespace]
		if !taken {
			first[namespace] = source
			continue
		}
		findings.Add(finding.New(finding.DuplicateObject, finding.At(source),
			"%s and %s both yield ConfigMap/%s/%s", earlier.ID, source.ID, namespace, rpp.ConfigMapName).
			WithFix("merge them into one: a namespace has one proxy"))
	}
	return findings
}
