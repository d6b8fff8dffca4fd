package sveltos

import (
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Generator) Definition() generate.Definition {
	return generate.Definition{
		Name: "sveltos",
		Kinds: []generate.Kind{
			generate.UpstreamKind[schemas.SveltosCluster](schemas.SveltosGroup, "v1beta1"),
			generate.UpstreamKind[schemas.Cluster](schemas.ClusterAPIGroup, "v1beta2", "v1beta1").AsCommon(),
		},
		Rules:    sveltos.Rules,
		Generate: g.Generate,
		Reads:    func(in *generate.Inputs) generate.Readers { return g.Readers(in) },
	}
}
