package sveltos

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/patch"
)

// sveltosAgrees reports whether Sveltos, left alone, builds the agent as precast would.
func (a *instance) sveltosAgrees(anyOrder *parallel.Cache[string, bool]) bool {
	native := cmp.Or(a.override, a.global)
	if a.cluster.provider != "" || !a.sveltosCanRead(native) {
		return false
	}
	name := a.name
	if a.pin == nil {
		name = a.feature + "-" + strings.Repeat("z0", 10) // Sveltos' name is random, and no target may count on it.
	}
	for i := range a.parts {
		p := &a.parts[i]
		upstream := a.upstream(p, name)
		picked := slices.DeleteFunc(slices.Clone(native.all()), func(n *namedPatch) bool { return n.Mismatch(upstream) != "" })
		if !slices.Equal(picked, p.applied) || !anyOrder.Get(a.recipe(p), func() bool { return a.appliesInAnyOrder(p) }) {
			return false
		}
	}
	return true
}

func (a *instance) appliesInAnyOrder(p *part) bool {
	patches := make([]*patch.Patch, len(p.applied))
	for i, applied := range p.applied {
		patches[i] = applied.Patch
	}
	return givesInAnyOrder(a.unpatched(p), patches, a.build(p))
}

// sveltosCanRead reports whether Sveltos is sure to have the ConfigMap, and to understand its formats.
func (a *instance) sveltosCanRead(set *patchSet) bool {
	if set == nil {
		return true
	}
	if !set.source.IsInCluster() {
		needsNone := !slices.ContainsFunc(a.parts, func(p part) bool { return len(p.applied) > 0 })
		return needsNone && a.override == nil
	}
	if a.kind == driftDetection && semver.Compare(a.settings.Version, "v1.14.0") >= 0 {
		return true // It decides the format key by key.
	}
	isNew := func(p *namedPatch) bool { return !p.IsLegacy() }
	hasLegacy := slices.ContainsFunc(set.patches, (*namedPatch).IsLegacy)
	return !hasLegacy || a.override == nil && !slices.ContainsFunc(set.patches, isNew)
}

// givesInAnyOrder reports whether Sveltos makes want of the object, in whatever order it takes the patches.
func givesInAnyOrder(unpatched *node.Node, patches []*patch.Patch, want *node.Node) bool {
	for _, order := range orders(patches) {
		current := unpatched
		for _, p := range order {
			if !matches(p, current, unpatched) {
				continue
			}
			var err error
			if current, err = p.Apply(current, unpatched); err != nil {
				return false
			}
		}
		if !node.Equal(asStored(current), want) {
			return false
		}
	}
	return true
}

// mostPermuted is the most items whose every order is tried.
const mostPermuted = 5

// orders returns every order of a few items. Of more, it returns those that
// put each pair first and last, both ways round.
func orders[T any](items []T) [][]T {
	if len(items) < 2 {
		return [][]T{items}
	}
	var all [][]T
	for i, first := range items {
		others := slices.Concat(items[:i], items[i+1:])
		if len(items) <= mostPermuted {
			for _, rest := range orders(others) {
				all = append(all, append([]T{first}, rest...))
			}
			continue
		}
		for j, second := range others {
			pair, rest := []T{first, second}, slices.Concat(others[:j], others[j+1:])
			all = append(all, slices.Concat(pair, rest), slices.Concat(rest, pair))
		}
	}
	return all
}
