package sveltos

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/identity"
	"precast.dev/precast/internal/pipeline/patch"
)

// draft is a Deployment with slots for the values of its cluster. All agents that get the same patches in
// the same order share it, so a patch is applied once for a fleet, and not once for each cluster.
type draft struct {
	*node.Stencil
	// lineage stands for the names of its patches.
	lineage string
	// stored is the draft as the API server would store it.
	stored func() *generate.Mould
	next   parallel.Cache[*namedPatch, *draft]
}

func newDraft(tree *node.Node) *draft {
	return &draft{
		Stencil: node.NewStencil(tree, slots),
		stored:  sync.OnceValue(func() *generate.Mould { return &generate.Mould{Pattern: object.NewPattern(asStored(tree), slots)} }),
	}
}

// after returns the draft with one more patch. It returns nil unless that is sure to do the same to every agent:
// a patch that reads or overwrites a slot may not, and one that fails must say so in the terms of a real agent.
func (d *draft) after(p *namedPatch, unpatched *draft) *draft {
	if !p.isShared {
		return nil
	}
	return d.next.Get(p, func() *draft {
		if p.ReadsValues() {
			return nil
		}
		patched, err := p.Apply(d.Tree, unpatched.Tree)
		if err != nil || identity.Check(unpatched.Tree, patched, sveltos.IdentityLabels) != nil {
			return nil
		}
		if next := newDraft(patched); next.Uses() == d.Uses() {
			next.lineage = fmt.Sprintf("%x", sha256.Sum256([]byte(d.lineage+"\n"+p.cause.Name)))[:32]
			return next
		}
		return nil
	})
}

// minSharers is how many agents must read a ConfigMap for the drafts with its patches to be worth their memory.
const minSharers = 8

// share lets the set's patches make drafts, but for those that pick their clusters by name: each would start a line of its own.
func (s *patchSet) share() {
	for _, p := range s.all() {
		p.isShared = !slices.ContainsFunc(requirementsOf(p.Target().LabelSelector), func(r labels.Requirement) bool {
			return (r.Key() == sveltos.LabelClusterName || r.Key() == sveltos.LabelControlPlane) && !r.Matches(labels.Set{})
		})
	}
}

// subject returns what a target sees of one of the agent's objects, which may be a draft's tree.
func (a *instance) subject(n *node.Node) patch.Subject {
	s := patch.SubjectOf(n)
	if s.Name == nameSlot.Value {
		s.Name, s.Labels = a.name, filledLabels{node.Get(n, "metadata", "labels"), a}
	}
	return s
}

// unpatchedSubject is the subject of a.unpatched(p), which it does not build.
func (a *instance) unpatchedSubject(p *part) patch.Subject {
	if p.companion != nil {
		return a.subject(p.companion)
	}
	return a.subject(a.firstDraft(a.cluster.provider).Tree)
}

// filledLabels are a draft's labels with one agent's values.
type filledLabels struct {
	labels *node.Node
	agent  *instance
}

func (l filledLabels) Has(key string) bool { return node.Get(l.labels, key) != nil }

func (l filledLabels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

func (l filledLabels) Lookup(key string) (string, bool) {
	switch value := node.Get(l.labels, key); value {
	case nameSlot:
		return l.agent.name, true
	case clusterNameSlot:
		return l.agent.cluster.Name, true
	case clusterNamespaceSlot:
		return l.agent.cluster.Namespace, true
	default:
		return node.Text(value), value != nil
	}
}
