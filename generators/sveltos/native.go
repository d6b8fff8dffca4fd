package sveltos

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/pipeline/patch"
)

// needsNoOverride reports whether Sveltos builds the agent exactly as precast would, without a generated override.
func (a *instance) needsNoOverride(anyOrder *parallel.Cache[string, bool]) bool {
	native := cmp.Or(a.override, a.global)
	if a.cluster.provider != "" || slices.ContainsFunc(a.parts, func(p part) bool { return p.hasUserPatch() }) || !a.sveltosCanRead(native) {
		return false
	}
	name := a.name
	if a.pin == nil {
		name = a.feature + "-" + strings.Repeat("z0", 10) // Sveltos picks a random name, so no target may rely on precast's.
	}
	for i := range a.parts {
		p := &a.parts[i]
		upstream := a.upstream(p, name)
		picked := slices.DeleteFunc(slices.Clone(native.all()), func(n *namedPatch) bool { return n.Mismatch(upstream) != "" })
		if !slices.Equal(p.heldFirst(picked), p.applied) || !anyOrder.Get(a.buildKey(p), func() bool { return a.appliesInAnyOrder(a.repeatable(p)) }) {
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
	return yieldsInAnyOrder(a.unpatched(p), patches, a.build(p))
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
	if a.kind == driftDetection && sveltos.IsAtLeast(a.settings.Version, "v1.14.0") {
		return true // From this release on, its controller detects the format of each key separately.
	}
	isNew := func(p *namedPatch) bool { return !p.IsLegacy() }
	hasLegacy := slices.ContainsFunc(set.patches, (*namedPatch).IsLegacy)
	return !hasLegacy || a.override == nil && !slices.ContainsFunc(set.patches, isNew)
}
