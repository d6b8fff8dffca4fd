package sveltos

import (
	"precast.dev/precast/generators/sveltos/internal/live"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Generator) Definition() generate.Definition {
	native := generate.UpstreamKind[schemas.SveltosCluster](schemas.SveltosGroup, "v1beta1")
	capi := generate.UpstreamKind[schemas.Cluster](schemas.ClusterAPIGroup, "v1beta2", "v1beta1").AsCommon()
	native.References = []string{sveltos.AgentOverrideAnnotation, sveltos.DriftOverrideAnnotation, sveltos.ApplierOverrideAnnotation}
	capi.References, capi.MetadataOnly = native.References, true
	native.Annotations = []string{sveltos.WatchNamespacesAnnotation}
	capi.Annotations = native.Annotations
	return generate.Definition{
		Name:  "sveltos",
		Kinds: []generate.Kind{native, capi, generate.OwnKind[schemas.SveltosRelease]()},
		Parameters: []generate.Parameter{
			{Name: "sveltos-version", Setting: "sveltos.version", Title: "Sveltos version", Help: "The installed Sveltos release, such as v1.14.0."},
		},
		Delegates: func(spec schemas.RenderConfigSpec) bool { return spec.Sveltos.Mode == schemas.ModeOverrides },
		Consults:  isConsulted,
		Operator:  operator,
		Importer:  live.Importer,
		Rules:     sveltos.Rules,
		Generate:  g.Generate,
		Reads:     func(in *generate.Inputs) generate.Readers { return g.Readers(in) },
	}
}
