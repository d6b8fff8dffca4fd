package live

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

func configMapID(namespace, name string) object.ID {
	return object.ID{Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// overrideOf returns the ConfigMap that one of a cluster's config-override-ref annotations names.
func overrideOf(cluster *object.Object, annotation string) (id object.ID, isSet bool) {
	if cluster == nil || cluster.Annotation(annotation) == "" {
		return object.ID{}, false
	}
	if namespace, name, isQualified := strings.Cut(cluster.Annotation(annotation), "/"); isQualified {
		return configMapID(cmp.Or(namespace, cluster.Namespace), name), true
	}
	return configMapID(cluster.Namespace, cluster.Annotation(annotation)), true
}

// patchSources finds the patches that Sveltos gives to the agents of one kind.
type patchSources struct {
	install *install
	kind    agentKind
	// global is the name of the ConfigMap with the global patches, or "".
	global string
	parsed map[object.ID][]keyedPatch
}

// keyedPatch is one key of a patch ConfigMap. compiled is nil if the key holds no valid patch.
type keyedPatch struct {
	schemas.HeldPatch
	compiled *patch.Patch
}

// patchesOf returns the patches that match an agent, in the order of their keys. If they may be incomplete, it also says why.
func (p patchSources) patchesOf(a agent, cluster *object.Object) (held []schemas.HeldPatch, unknown string) {
	id, hasOverride := overrideOf(cluster, p.kind.overrideAnnotation)
	switch {
	case !hasOverride && p.global == "":
		return nil, ""
	case !hasOverride:
		id = configMapID(p.install.namespace, p.global)
	}
	source := p.install.configMaps[id]
	if source == nil {
		return nil, "the export lacks the patches in " + id.String()
	}
	if p.install.generated[id] {
		unknown = "precast's own override has changed it"
	}
	unpatched := a.unpatchedMetadata()
	for _, key := range p.keysOf(source) {
		if key.compiled == nil {
			unknown = id.String() + " has an invalid patch"
		} else if key.compiled.Mismatch(unpatched) == "" {
			held = append(held, key.HeldPatch)
		}
	}
	return held, unknown
}

func (p patchSources) keysOf(source *object.Object) []keyedPatch {
	keys, isParsed := p.parsed[source.ID]
	if isParsed {
		return keys
	}
	for key, value := range node.Fields(node.Get(source.Node, "data")) {
		next := keyedPatch{HeldPatch: schemas.HeldPatch{ConfigMap: source.Namespace + "/" + source.Name, Key: key, Content: value.Value}}
		if compiled, err := patch.Parse(value.Value); err == nil {
			next.compiled = compiled
		}
		keys = append(keys, next)
	}
	slices.SortFunc(keys, func(a, b keyedPatch) int { return cmp.Compare(a.Key, b.Key) })
	p.parsed[source.ID] = keys
	return keys
}

// unpatchedMetadata returns the agent with only the labels that Sveltos matches targets against, which are those that it sets before patching.
func (a agent) unpatchedMetadata() *node.Node {
	labels := map[string]string{sveltos.LabelControlPlane: a.Name}
	for _, key := range []string{sveltos.LabelClusterName, sveltos.LabelClusterNamespace, sveltos.LabelClusterType, sveltos.LabelFeature} {
		labels[key] = a.Label(key)
	}
	return node.With(node.Without(a.Node, "metadata", "annotations"), node.StringMap(labels), "metadata", "labels")
}
