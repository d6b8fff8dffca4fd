package sveltos

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
)

// isDiscoveryLabel reports whether a requirement is on a label that only agents in the management cluster have.
func isDiscoveryLabel(r labels.Requirement) bool {
	return slices.Contains([]string{sveltos.LabelFeature, sveltos.LabelClusterName, sveltos.LabelClusterNamespace, sveltos.LabelClusterType}, r.Key())
}

// checkExclusion reports a negative requirement of a clusterSelector that every cluster meets, because none has its key.
// A label such as canary may be on no cluster for the moment, so it only warns where the key looks like a mistake.
func (c *selectorCheck) checkExclusion(r labels.Requirement, place finding.Place) {
	keys := map[string]bool{}
	for _, o := range c.in.Objects {
		if fleet.IsCluster(o.ID) {
			for key := range node.Fields(node.Get(o.Node, "metadata", "labels")) {
				keys[key] = true
			}
		}
	}
	if keys[r.Key()] || c.in.Live { // precast-shim run may be in charge of only a part of the fleet.
		return
	}
	f := finding.New(sveltos.SelectorOnMissingLabel, place, "no cluster has the label %s, so %q excludes none of them", r.Key(), r.String())
	if r.Key() == sveltos.LabelProvider || isDiscoveryLabel(r) {
		f = f.WithFix("%s is a label of the agents: move it to spec.target.labelSelector", r.Key())
	} else if closest := text.Closest(r.Key(), slices.Sorted(maps.Keys(keys))); closest != "" {
		f = f.WithFix("did you mean %s?", closest)
	} else {
		f.Severity = finding.Info
	}
	c.findings.Add(f)
}

// checkManagedAgents reports the agents of selected clusters that a Patch would match if they ran in the management cluster.
func (c *selectorCheck) checkManagedAgents(p *generate.UserPatch, agents []*instance) {
	if !slices.ContainsFunc(requirementsOf(p.Target().LabelSelector), isDiscoveryLabel) {
		return
	}
	var missed groups[*kind]
	for _, a := range agents {
		if !a.managed || a.kind == applier || !patches.Selects(p, a.cluster.Object) {
			continue
		}
		if n := a.unpatched(&a.parts[0]); p.Mismatch(n) != "" && p.Mismatch(a.withDiscoveryLabels(n)) == "" {
			missed.add(a.kind, a)
		}
	}
	for k, group := range missed.all() {
		c.findings.Add(finding.New(sveltos.TargetMissesManagedAgents, finding.At(p.Source, "spec", "target"),
			"agents in managed clusters lack the labels of %q, so the Patch leaves out %s", p.Target().LabelSelector, describe(group),
		).WithFix(`to reach them, write target: {kind: Deployment, name: "%s-.*"}, and select the clusters with spec.clusterSelector`, k.feature))
	}
}

func (a *instance) withDiscoveryLabels(n *node.Node) *node.Node {
	for key, value := range map[string]string{
		sveltos.LabelFeature: a.feature, sveltos.LabelClusterType: fleet.ClusterType(a.cluster.ID),
		sveltos.LabelClusterName: a.cluster.Name, sveltos.LabelClusterNamespace: a.cluster.Namespace,
	} {
		n = node.With(n, node.String(value), "metadata", "labels", key)
	}
	return n
}
