package rpp

import (
	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Generator) Definition() generate.Definition {
	return generate.Definition{
		Name:     "rpp",
		Kinds:    []generate.Kind{generate.OwnKind[schemas.RegistryPackagesProxy]()},
		Rules:    rpp.Rules,
		Generate: g.Generate,
		Reads: func(in *generate.Inputs) generate.Readers {
			return in.ReadsAll(schemas.KindRegistryPackagesProxy, func(id object.ID) bool { return id.Is("", "Node") })
		},
	}
}
