package sveltos

import (
	"cmp"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Readers returns each ConfigMap that Generate looks for, whether or not it is
// among the inputs, with the valid clusters whose agents depend on it.
func (Generator) Readers(in *generate.Inputs) map[object.ID][]object.ID {
	var reportedByGenerate finding.List
	s, clusters := readSettings(in, &reportedByGenerate), readClusters(in, &reportedByGenerate)
	present := newLibrary(in, &reportedByGenerate).configMaps
	readers := map[object.ID][]object.ID{}
	for _, k := range kinds {
		globalName := k.settings(s).PatchConfigMap
		global := configMapID(s.Namespace, cmp.Or(globalName, k.chartConfigMap))
		if _, listed := readers[global]; !listed && global.Name != "" {
			readers[global] = nil
		}
		for _, c := range clusters {
			if !k.runsFor(c, s) {
				continue
			}
			own, hasOwn := k.overrideID(c, c.Annotation(k.overrideAnnotation))
			if hasOwn {
				readers[own] = append(readers[own], c.ID)
			}
			if (globalName != "" || present[global] != nil) && (!hasOwn || s.OverridePolicy == schemas.OverrideMerge) {
				readers[global] = append(readers[global], c.ID)
			}
		}
	}
	return readers
}

// overrideID returns the ConfigMap that a cluster's annotation names, and false for a bad reference.
func (k *kind) overrideID(c *cluster, reference string) (object.ID, bool) {
	namespace, name, hasSlash := strings.Cut(reference, "/")
	if !hasSlash {
		namespace, name = c.Namespace, reference
	} else if k == driftDetection {
		namespace = cmp.Or(namespace, c.Namespace) // Only drift detection reads /NAME as a name in the cluster's namespace.
	}
	return configMapID(namespace, name), namespace != "" && name != "" && !strings.Contains(name, "/")
}
