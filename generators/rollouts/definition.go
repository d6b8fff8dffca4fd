package rollouts

import (
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Generator) Definition() generate.Definition {
	manager := generate.UpstreamKind[schemas.RolloutManager](schemas.RolloutsGroup, "v1alpha1")
	manager.Annotations = []string{scope.Annotation}
	return generate.Definition{
		Name: "rollouts",
		Kinds: []generate.Kind{
			manager,
			// A common misspelling, which is read with a warning.
			{Group: schemas.RolloutsGroup, Name: schemas.KindRolloutsManager, Versions: []string{"v1alpha1"}, Namespaced: true, Local: true},
		},
		Rules:       rollouts.Rules,
		Generate:    g.Generate,
		Importer:    importer,
		Reads:       scopeReaders,
		Keeps:       rollouts.IsCRD,
		FirstFormat: asFirstRecorded,
	}
}

// scopeReaders has the managers of each namespace depend on its ControllerScopes, since one of those may confine them.
func scopeReaders(in *generate.Inputs) generate.Readers {
	managers := map[string][]object.ID{}
	for _, o := range in.OfKind(schemas.RolloutsGroup, schemas.KindRolloutManager) {
		managers[o.Namespace] = append(managers[o.Namespace], o.ID)
	}
	readers := generate.Readers{}
	for _, o := range in.OfKind(schemas.Group, schemas.KindControllerScope) {
		readers[o.ID] = managers[o.Namespace]
	}
	return readers
}
