package sveltos

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/pipeline/patch"
)

// shape returns a key that is equal for objects which differ only in the cluster's and agent's names, and in the checked values of a Patch, which are
// validated already. It is empty if those names may decide whether the object is valid.
func (a *instance) shape(p *part) string {
	if slices.ContainsFunc(p.applied, (*namedPatch).DependsOnValues) {
		return ""
	}
	return a.keyOf(p, isChecked)
}

// buildKey returns a key that is equal for objects with the same template and the same list of patches.
func (a *instance) buildKey(p *part) string {
	return a.keyOf(p, func(patch.Filled) bool { return false })
}

func isChecked(f patch.Filled) bool { return f.Checked }

// keyOf is buildKey without the values of the Patches that omits picks.
func (a *instance) keyOf(p *part, omits func(patch.Filled) bool) string {
	return a.joinKey(p, omits, func(n *namedPatch) string { return n.cause.Name })
}

// outlineOf is keyOf with outlines in place of the names of a cluster's own patches.
func (a *instance) outlineOf(p *part, omits func(patch.Filled) bool) string {
	return a.joinKey(p, omits, func(n *namedPatch) string {
		if n.isOwn() {
			return n.outline()
		}
		return n.cause.Name
	})
}

func (a *instance) joinKey(p *part, omits func(patch.Filled) bool, word func(*namedPatch) string) string {
	words := append(make([]string, 0, 8), a.kind.name, p.kind(), a.key)
	for _, held := range p.applied[:p.held] {
		words = append(words, held.cause.Name)
	}
	if p.drafted > 0 {
		words = append(words, p.draft.lineage)
	}
	for _, applied := range p.pending()[p.drafted:] {
		words = append(words, word(applied))
		if user := applied.user; user != nil && !omits(user.Filled) {
			words = append(words, user.Filled.Key)
		}
	}
	return strings.Join(words, "\n")
}

// isOwn reports a key of a ConfigMap that few agents get.
func (n *namedPatch) isOwn() bool { return n.outline != nil && !n.isShared }

func (p *part) hasOwnPatch() bool { return slices.ContainsFunc(p.pending(), (*namedPatch).isOwn) }
