package finding

import (
	"cmp"
	"maps"
	"slices"
)

// Code names a kind of finding. Users match on codes, so a code never changes.
type Code string

// Meaning is what the manual says of a code.
type Meaning struct {
	Code     Code
	Severity Severity
	Cause    string
	Fix      string
}

var catalogue = map[Code]Meaning{}

func define(severity Severity, code Code, cause, fix string) Code {
	catalogue[code] = Meaning{Code: code, Severity: severity, Cause: cause, Fix: fix}
	return code
}

// Catalogue returns every code's meaning, sorted by code.
func Catalogue() []Meaning {
	return slices.SortedFunc(maps.Values(catalogue), func(a, b Meaning) int { return cmp.Compare(a.Code, b.Code) })
}

// Codes that any stage may report.
var (
	InvalidField = define(Error, "InvalidField",
		"a field has the wrong type or value, is required and missing, or is unknown in one of precast's own kinds",
		"correct the field")
	UnknownField = define(Warning, "UnknownField",
		"an upstream kind has a field that precast does not know, and so ignores",
		"correct its spelling, or add UnknownField to spec.ignore if upstream has grown")
	DuplicateObject = define(Error, "DuplicateObject",
		"two objects that differ have the same kind, namespace and name",
		"remove or rename one of them")
	InvalidImage = define(Error, "InvalidImage",
		"an image is not a valid reference, or a RolloutManager's spec.image has a tag or digest",
		"write REGISTRY/REPOSITORY, and a RolloutManager's tag or digest in spec.version")
)
