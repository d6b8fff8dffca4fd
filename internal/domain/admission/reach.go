package admission

import (
	"path"
	"slices"

	"precast.dev/precast/schemas"
)

const kindThatNobodyNames = "Zzqx"

// EntryReach says which requests can matter to an entry, so that webhook rules need be no wider.
type EntryReach struct {
	Mutates, Validates bool
	Operations         []string
	// Kinds reports whether the entry acts on a kind.
	Kinds func(kind string) bool
	// AllKinds says that the kinds cannot be listed: there is no filter, or it only excludes.
	AllKinds bool
	// KindFilter and Namespaces are the filters as they are written.
	KindFilter, Namespaces Pattern
	// ExemptUsers and ExemptGroups are exact names.
	ExemptUsers, ExemptGroups []string
	// ReadsParent says that the entry sees a Scale as an update of the object that is scaled.
	ReadsParent bool
	// Enforced says that something rests on the entry's answer.
	Enforced bool
	// Endpoint reports whether the entry runs for any request on /validate or /mutate,
	// or, given a sub-route, for those that count as it.
	Endpoint func(path string) bool
}

// Reach returns the reach of an entry in which Check found no error.
func Reach(spec schemas.AdmissionPlugin) EntryReach {
	e := newEntry(0, spec, "")
	kinds := func(kind string) bool {
		return e.kinds.Matches(kind) && (e.traits.kinds == nil || e.traits.kinds(kind))
	}
	return EntryReach{
		Mutates:      slices.Contains(e.scopes, Mutating),
		Validates:    slices.Contains(e.scopes, Validating),
		Operations:   e.operations,
		Kinds:        kinds,
		AllKinds:     kinds(kindThatNobodyNames),
		KindFilter:   e.kinds,
		Namespaces:   e.namespaces,
		ExemptUsers:  e.exemptUsers,
		ExemptGroups: e.exemptGroups,
		ReadsParent:  e.readsParent(),
		Enforced:     !e.spec.DryRun && e.spec.Builtin != BuiltinCacheWarmer,
		Endpoint: func(route string) bool {
			if parent := path.Dir(route); parent != "/" {
				return e.takes(parent, path.Base(route))
			}
			return e.reachesRoute(route)
		},
	}
}
