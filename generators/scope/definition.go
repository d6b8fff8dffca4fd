package scope

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// Definition describes the generator to the pipeline.
func (g Transformer) Definition() generate.Definition {
	kind := generate.OwnKind[schemas.ControllerScope]()
	kind.Namespaced = true
	return generate.Definition{
		Name:      "scope",
		Kinds:     []generate.Kind{kind},
		Rules:     scope.Rules,
		Transform: g.Transform,
		Reads: func(in *generate.Inputs) generate.Readers {
			selects := slices.ContainsFunc(in.OfKind(schemas.Group, schemas.KindControllerScope), scope.HasSelector)
			return in.ReadsAll(schemas.KindControllerScope, func(id object.ID) bool {
				return id.Is("apps", "Deployment") || id.Is("", "ServiceAccount") || id.Group == rbacv1.GroupName || selects && id.Is("", "Namespace")
			})
		},
	}
}
