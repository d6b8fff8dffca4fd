package finding

import (
	"cmp"
	"slices"
)

// Code names a kind of finding. Users match on codes, so a code never changes.
type Code string

// Rule is a code with what the manual says of it.
type Rule struct {
	Code     Code
	Severity Severity
	Cause    string
	Fix      string
}

// Catalogue is a list of rules. Each generator has its own.
type Catalogue []Rule

// Core lists the rules of everything but the generators.
var Core Catalogue

// Define adds a rule to the catalogue, and returns it.
func (c *Catalogue) Define(severity Severity, code Code, cause, fix string) Rule {
	rule := Rule{Code: code, Severity: severity, Cause: cause, Fix: fix}
	*c = append(*c, rule)
	return rule
}

// Sorted returns the rules in the order of their codes.
func (c Catalogue) Sorted() Catalogue {
	return slices.SortedFunc(slices.Values(c), func(a, b Rule) int { return cmp.Compare(a.Code, b.Code) })
}

// Codes that any stage may report.
var (
	InvalidField = Core.Define(Error, "InvalidField",
		"a field has the wrong type or value, is required and missing, or is unknown in one of precast's own kinds",
		"correct the field")
	DroppedField = Core.Define(Warning, "DroppedField",
		"a generated object has a field that the API server discards unless a feature gate is on",
		"remove the field, unless your cluster has the gate on")
	UnknownField = Core.Define(Warning, "UnknownField",
		"an upstream kind has a field that precast does not know, and so ignores",
		"correct its spelling, or add UnknownField to spec.ignore if upstream has grown")
	DuplicateObject = Core.Define(Error, "DuplicateObject",
		"two objects that differ have the same kind, namespace and name",
		"remove or rename one of them")
	InvalidImage = Core.Define(Error, "InvalidImage",
		"an image is not a valid reference, or has a tag or digest that belongs in spec.version",
		"write REGISTRY/REPOSITORY, and put the tag or digest in spec.version if the kind has that field")
)
