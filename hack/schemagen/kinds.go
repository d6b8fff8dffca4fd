package main

import (
	"reflect"

	"precast.dev/precast/schemas"
)

// kinds has a line for each input kind. Its Go type has its name.
var kinds = []kind{
	own[schemas.RenderConfig](),
	own[schemas.Adoption](),
	own[schemas.RegistryPackagesProxy](),
	own[schemas.ControllerScope](),
	own[schemas.AdmissionPolicy](),
	upstream[schemas.SveltosCluster](schemas.SveltosGroup, "v1beta1"),
	upstream[schemas.Cluster](schemas.ClusterAPIGroup, "v1beta2", "v1beta1"),
	upstream[schemas.RolloutManager](schemas.RolloutsGroup, "v1alpha1"),
}

type kind struct {
	goType      reflect.Type
	group       string
	apiVersions []any
}

func own[T any]() kind {
	return kind{goType: reflect.TypeFor[T](), group: schemas.Group, apiVersions: []any{schemas.APIVersion}}
}

func upstream[T any](group string, versions ...string) kind {
	k := kind{goType: reflect.TypeFor[T](), group: group}
	for _, version := range versions {
		k.apiVersions = append(k.apiVersions, group+"/"+version)
	}
	return k
}

func (k kind) name() string { return k.goType.Name() }
func (k kind) isOwn() bool  { return k.group == schemas.Group }
