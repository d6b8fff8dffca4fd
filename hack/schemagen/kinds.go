package main

import (
	"reflect"

	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// kinds are the input kinds that have a Go type, which has the kind's name.
var kinds = func() []kind {
	var own, upstream []kind
	for _, k := range registry.Kinds() {
		if k.GoType == nil {
			continue
		}
		described := kind{goType: k.GoType, group: k.Group}
		for _, version := range k.Versions {
			described.apiVersions = append(described.apiVersions, k.Group+"/"+version)
		}
		if described.isOwn() {
			own = append(own, described)
		} else {
			upstream = append(upstream, described)
		}
	}
	return append(own, upstream...)
}()

type kind struct {
	goType      reflect.Type
	group       string
	apiVersions []any
}

func (k kind) name() string { return k.goType.Name() }
func (k kind) isOwn() bool  { return k.group == schemas.Group }
