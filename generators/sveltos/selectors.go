package sveltos

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
)

// selectorCheck finds selectors that match, but not what their author meant. One that matches nothing has a warning of its own.
type selectorCheck struct {
	in           *generate.Inputs
	clusterNames func() map[string]bool
	findings     finding.List
}

func selectorWarnings(agents []*instance, in *generate.Inputs) finding.List {
	c := &selectorCheck{in: in, clusterNames: sync.OnceValue(func() map[string]bool { return clusterValues(in, "metadata", "name") })}
	var fromConfigMaps groups[*namedPatch]
	var fromPatches groups[*generate.UserPatch]
	for _, a := range agents {
		for i := range a.parts {
			for _, applied := range a.parts[i].applied {
				if applied.user == nil && hasSelector(applied.Target()) {
					fromConfigMaps.add(applied, a)
				}
			}
			for _, r := range a.parts[i].results {
				fromPatches.add(r.Of, a)
			}
		}
	}
	for p, matched := range fromConfigMaps.all() {
		c.checkTarget(p.Patch, p.cause.Place, matched, "move the patch to a Patch, whose spec.clusterSelector selects on the clusters' labels")
	}
	for p, matched := range fromPatches.all() {
		c.checkTarget(p.Patch, finding.At(p.Source, "spec", "target"), matched, "move it to spec.clusterSelector, which selects on the clusters' labels")
		c.checkClusterSelector(p)
	}
	for _, p := range in.Patches {
		c.checkManagedAgents(p, agents)
	}
	return c.findings
}

func hasSelector(t patch.Target) bool { return t.LabelSelector != "" || t.AnnotationSelector != "" }

// clusterValues returns the values that the clusters have at a path.
func clusterValues(in *generate.Inputs, path ...string) map[string]bool {
	values := map[string]bool{}
	for _, o := range in.Objects {
		if fleet.IsCluster(o.ID) && node.Get(o.Node, path...) != nil {
			values[node.Text(o.Node, path...)] = true
		}
	}
	return values
}

func requirementsOf(selector string) []labels.Requirement {
	requirements, _ := labels.ParseToRequirements(selector) // It compiled with the patch.
	return requirements
}

func (c *selectorCheck) checkTarget(p *patch.Patch, place finding.Place, matched []*instance, fix string) {
	for _, r := range requirementsOf(p.Target().LabelSelector) {
		if r.Key() == sveltos.LabelClusterName {
			c.checkNames(r, place, c.clusterNames(), "is not the name of any cluster")
		}
		c.checkKey(r, place, "label", matched, fix)
	}
	for _, r := range requirementsOf(p.Target().AnnotationSelector) {
		c.checkKey(r, place, "annotation", matched, "label the clusters, and select them with the spec.clusterSelector of a Patch")
	}
}

// checkKey warns of a requirement that agents meet only by lacking its key, which their clusters have.
func (c *selectorCheck) checkKey(r labels.Requirement, place finding.Place, noun string, matched []*instance, fix string) {
	if !r.Matches(labels.Set{}) {
		return
	}
	var having, excluded []*instance
	for _, a := range slices.Compact(slices.Clone(matched)) {
		value, has := a.clusterValue(r, noun)
		if !has || node.Get(a.unpatched(&a.parts[0]), "metadata", noun+"s", r.Key()) != nil {
			continue
		}
		if having = append(having, a); !r.Matches(labels.Set{r.Key(): value}) {
			excluded = append(excluded, a)
		}
	}
	if len(having) == 0 {
		return
	}
	f := finding.New(sveltos.SelectorOnClusterLabel, place, "the agents do not carry their clusters' %s %s, so %q excludes none of them", noun, r.Key(),
		r.String())
	if len(excluded) > 0 {
		f.Message += ", and the patch reaches " + describe(excluded)
	}
	c.findings.Add(f.WithFix("%s", fix))
}

// clusterValue returns the cluster's value for a requirement's key. An agent in a managed cluster lacks even the labels that name its cluster.
func (a *instance) clusterValue(r labels.Requirement, noun string) (string, bool) {
	if value, has := (object.Labels{Node: node.Get(a.cluster.Node, "metadata", noun+"s")}).Lookup(r.Key()); has {
		return value, true
	}
	if noun != "label" || r.Operator() == selection.DoesNotExist {
		return "", false
	}
	value, has := map[string]string{
		sveltos.LabelClusterName: a.cluster.Name, sveltos.LabelClusterNamespace: a.cluster.Namespace, sveltos.LabelClusterType: fleet.ClusterType(a.cluster.ID),
	}[r.Key()]
	return value, has && r.Values().Has(value)
}

func (c *selectorCheck) checkClusterSelector(p *generate.UserPatch) {
	for _, r := range requirementsOf(node.Text(p.Source.Node, "spec", "clusterSelector")) {
		if r.Key() == sveltos.LabelClusterName {
			c.checkNames(r, finding.At(p.Source, "spec", "clusterSelector"), clusterValues(c.in, "metadata", "labels", r.Key()),
				"is not a label of any cluster; only target.labelSelector selects by the cluster's name")
		} else if r.Matches(labels.Set{}) {
			c.checkExclusion(r, finding.At(p.Source, "spec", "clusterSelector"))
		}
	}
}

func (c *selectorCheck) checkNames(r labels.Requirement, place finding.Place, known map[string]bool, problem string) {
	if c.in.Live {
		return // precast-shim run may be in charge of only a part of the fleet.
	}
	for _, name := range r.Values().List() {
		if known[name] {
			continue
		}
		f := finding.New(sveltos.SelectorNamesNoCluster, place, "%s=%s %s", r.Key(), name, problem)
		if closest := text.Closest(name, slices.Sorted(maps.Keys(known))); closest != "" {
			f = f.WithFix("did you mean %s?", closest)
		}
		c.findings.Add(f)
	}
}
