// Package rpp turns a RegistryPackagesProxy into the ConfigMap by which clients find
// Deckhouse's registry-packages-proxy, and the RBAC that lets them download from it.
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

// Generate returns a ConfigMap and perhaps a RoleBinding for each proxy, and one ClusterRole for all.
func (Generator) Generate(in *generate.Inputs) generate.Output {
	var out generate.Output
	sources := in.OfKind(schemas.Group, schemas.KindRegistryPackagesProxy)
	if len(sources) == 0 {
		return out
	}
	out.Objects = append(out.Objects, build(sources[0], nil, downloadRole))
	nodes := in.OfKind("", "Node")
	for _, source := range sources {
		options, findings := read(source, nodes)
		out.Findings.Add(findings...)
		if findings.Failed() {
			continue
		}
		out.Objects = append(out.Objects, build(source, options, configMap))
		if len(newProxy(options).subjects) > 0 {
			out.Objects = append(out.Objects, build(source, options, downloadBinding))
		}
	}
	if out.Findings.Add(checkDuplicates(sources)...); out.Findings.Failed() {
		out.Objects = nil // Validation would report the duplicate objects a second time.
	}
	return out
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
