package render

import (
	"maps"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// markKeeper finds the objects that lack their keep marks once an overlay has run: it overwrote them, or added a cluster.
type markKeeper struct {
	protection
	// restores is set where precast writes what the host applies. Elsewhere its output must equal kustomize's.
	restores bool
	unmarked []string
}

func newMarkKeeper(reworks []Rework, added []*object.Object) *markKeeper {
	k := &markKeeper{restores: reworks[0].hostPrunes}
	if reworks[0].protecting {
		final := slices.Clone(added)
		for _, r := range reworks {
			final = slices.AppendSeq(final, maps.Values(r.Became))
		}
		k.protection = newProtection(final)
	}
	return k
}

// check returns the final object as it is to be written. rendered is what precast made of it, or nil.
func (k *markKeeper) check(rendered *node.Node, final *object.Object) *object.Object {
	switch {
	case keep.IsKept(final.Node) || !keep.IsKept(rendered) && !k.protects(final):
		return final
	case k.restores:
		return final.WithNode(node.With(final.Node, keep.Always.Join(node.Get(final.Node, "metadata", "annotations")), "metadata", "annotations"))
	}
	k.unmarked = append(k.unmarked, final.String())
	return final
}

func (k *markKeeper) findings(overlay finding.Place) finding.List {
	if len(k.unmarked) == 0 {
		return nil
	}
	slices.Sort(k.unmarked)
	return finding.List{finding.New(finding.KeepMarksLost, overlay, "kustomize leaves %s without the keep marks", finding.Enumerate(k.unmarked))}
}
