package object

import (
	"cmp"
	"strings"
)

// The annotations in which kustomize lists the earlier identities of an object.
const (
	PreviousKindsAnnotation      = "internal.config.kubernetes.io/previousKinds"
	PreviousNamesAnnotation      = "internal.config.kubernetes.io/previousNames"
	PreviousNamespacesAnnotation = "internal.config.kubernetes.io/previousNamespaces"
)

// FirstID returns the identity that an object had in its file, with the namespace as kustomize compares it.
func (o *Object) FirstID() ID {
	first := func(key, current string) string {
		value, _, _ := strings.Cut(o.Annotation(key), ",")
		return cmp.Or(value, current)
	}
	id := ID{
		Group: o.Group, Kind: first(PreviousKindsAnnotation, o.Kind),
		Namespace: first(PreviousNamespacesAnnotation, o.Namespace), Name: first(PreviousNamesAnnotation, o.Name),
	}
	if id.Namespace == "default" || id.Namespace == "_non_namespaceable_" {
		id.Namespace = ""
	}
	return id
}
