package importer

import (
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

var ownersPath = node.Path{"metadata", "ownerReferences"}

func owners(o *object.Object) []*node.Node { return node.Items(node.Get(o.Node, ownersPath...)) }

func isOwnedByManager(o *object.Object) bool {
	return slices.ContainsFunc(owners(o), func(owner *node.Node) bool { return node.Text(owner, "kind") == schemas.KindRolloutManager })
}

// ownerWarnings has one warning for each install of the operator's, and one for all other owners.
func (e *export) ownerWarnings() finding.List {
	var findings finding.List
	others := tally{}
	note := func(o *object.Object) {
		for _, owner := range owners(o) {
			if kind, name := node.Text(owner, "kind"), node.Text(owner, "name"); kind != schemas.KindRolloutManager {
				others.add(kind, o.Namespace+"/"+o.Name)
			} else {
				findings.Add(finding.New(finding.OwnedLiveObject, finding.At(o, ownersPath...),
					"deleting RolloutManager %s, or its CRD, deletes this install and its notification Secret, even after precast has applied them", name,
				).WithFix("stop the operator, apply, run kubectl delete rolloutmanager -n %s %s --cascade=orphan, and only then remove the operator", o.Namespace, name))
			}
		}
	}
	for _, a := range e.sveltos.agents {
		note(a.Object)
	}
	for _, i := range e.rollouts.installs {
		note(i.Object)
	}
	if len(others) > 0 {
		findings.Add(finding.New(finding.OwnedLiveObject, finding.Place{}, "Deployments would be deleted with their owners, of kind %s", others))
	}
	return findings
}
