package admission

import (
	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Transformer) Definition() generate.Definition {
	return generate.Definition{
		Name:      "admission",
		Kinds:     []generate.Kind{generate.OwnKind[schemas.AdmissionPolicy]().AsCommon()},
		Rules:     chain.Rules,
		Transform: g.Transform,
		Judge:     g.Judge,
		Reads: func(in *generate.Inputs) generate.Readers {
			namespaces := mayReadNamespaces(in)
			return in.ReadsAll(schemas.KindAdmissionPolicy, func(id object.ID) bool { return id.Is("", "ConfigMap") || namespaces && id.Is("", "Namespace") })
		},
	}
}
