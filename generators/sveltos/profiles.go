package sveltos

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Profiles are not among the generator's kinds: precast reads a few of their fields, in any version, and checks no others.
const (
	profileGroup       = "config.projectsveltos.io"
	driftDetectionMode = "ContinuousWithDriftDetection"
)

func isProfile(id object.ID) bool {
	return id.Is(profileGroup, "ClusterProfile") || id.Is(profileGroup, "Profile")
}

func isClusterSet(id object.ID) bool {
	return id.Is(schemas.SveltosGroup, "ClusterSet") || id.Is(schemas.SveltosGroup, "Set")
}

// isConsulted reports whether an input steers how agents are generated, without being a source of any.
func isConsulted(id object.ID) bool { return isRelease(id) || isProfile(id) || isClusterSet(id) }

// clusterChoice is the clusterSelector and clusterRefs of a profile or a set.
type clusterChoice struct {
	// profile is the one with drift detection that these clusters get.
	profile *object.Object
	// namespace limits the choice, unless it is "".
	namespace string
	selector  labels.Selector
	refs      map[object.ID]bool
}

func (choice *clusterChoice) has(c *cluster) bool {
	return (choice.namespace == "" || choice.namespace == c.Namespace) &&
		(choice.refs[object.ID{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}] ||
			choice.selector.Matches(object.Labels{Node: node.Get(c.Node, "metadata", "labels")}))
}

// followsProfiles reports whether the profiles decide which clusters get a drift agent. In Overrides mode Sveltos does, and it goes by them.
func (s *settings) followsProfiles() bool {
	return s.Mode == schemas.ModeOverrides || s.DriftDetection.FromProfiles
}

// mayDetectDrift reports whether any cluster can get a drift agent.
func (s *settings) mayDetectDrift() bool {
	return s.DriftDetection.Enabled || s.followsProfiles() && len(s.driftChoices) > 0
}

func (s *settings) detectsDrift(c *cluster) bool {
	return s.DriftDetection.Enabled && s.driftClusters.Matches(object.Labels{Node: node.Get(c.Node, "metadata", "labels")}) ||
		s.followsProfiles() && s.driftProfileOf(c) != nil
}

// driftProfileOf returns a profile that makes Sveltos deploy a drift agent for the cluster, or nil.
func (s *settings) driftProfileOf(c *cluster) *object.Object {
	for _, choice := range s.driftChoices {
		if choice.has(c) {
			return choice.profile
		}
	}
	return nil
}

// profileReader collects the clusters that profiles with drift detection are deployed to.
type profileReader struct {
	*settings
	findings *finding.List
	sets     map[object.ID]*object.Object
	// dependants maps a profile to those that name it in dependsOn.
	dependants map[object.ID][]*object.Object
}

func (s *settings) readProfiles(findings *finding.List) {
	r := profileReader{s, findings, map[object.ID]*object.Object{}, map[object.ID][]*object.Object{}}
	var withDrift []*object.Object
	for _, o := range s.in.Objects {
		if isClusterSet(o.ID) {
			r.sets[r.sibling(o, o.Group, o.Kind, o.Name)] = o
		} else if isProfile(o.ID) {
			for _, name := range node.Items(node.Get(o.Node, "spec", "dependsOn")) {
				id := r.sibling(o, o.Group, o.Kind, name.Value)
				r.dependants[id] = append(r.dependants[id], o)
			}
			if node.Text(o.Node, "spec", "syncMode") == driftDetectionMode {
				withDrift = append(withDrift, o)
			}
		}
	}
	for _, profile := range withDrift {
		r.addClustersOf(profile, profile, map[*object.Object]bool{})
	}
}

// namespaceOf returns "" for a cluster-scoped object, even if a tool has given it a namespace.
func (r profileReader) namespaceOf(o *object.Object) string {
	if o.Kind == "ClusterProfile" || o.Kind == "ClusterSet" {
		return ""
	}
	return cmp.Or(o.Namespace, r.in.Namespace)
}

func (r profileReader) sibling(o *object.Object, group, kind, name string) object.ID {
	return object.ID{Group: group, Kind: kind, Namespace: r.namespaceOf(o), Name: name}
}

// addClustersOf adds the clusters of o, which is the profile or one that depends on it: Sveltos deploys a prerequisite wherever it is needed.
func (r profileReader) addClustersOf(o, profile *object.Object, visited map[*object.Object]bool) {
	if visited[o] {
		return
	}
	visited[o] = true
	setKind := "ClusterSet"
	if o.Kind == "Profile" {
		if setKind = "Set"; r.namespaceOf(o) == "" {
			r.unresolved(finding.At(o, "metadata"), "it has no namespace", "set metadata.namespace, or spec.inputs.namespace")
			return
		}
	}
	r.addChoice(o, profile)
	for i, name := range node.Items(node.Get(o.Node, "spec", "setRefs")) {
		// Sveltos picks some of a set's clusters at run time, and others when those fail, so each of them counts.
		if set := r.sets[r.sibling(o, schemas.SveltosGroup, setKind, name.Value)]; set != nil {
			r.addChoice(set, profile)
		} else {
			r.unresolved(finding.At(o, node.Path{"spec", "setRefs"}.Index(i)...), "the "+setKind+" "+name.Value+" is not among the inputs", "add it to the inputs")
		}
	}
	for _, dependant := range r.dependants[r.sibling(o, o.Group, o.Kind, o.Name)] {
		r.addClustersOf(dependant, profile, visited)
	}
}

func (r profileReader) addChoice(o, profile *object.Object) {
	choice := &clusterChoice{profile: profile, namespace: r.namespaceOf(o), selector: r.selectorOf(o), refs: map[object.ID]bool{}}
	for i, ref := range node.Items(node.Get(o.Node, "spec", "clusterRefs")) {
		// Sveltos looks for the clusters of a namespaced object in its namespace, whichever one the reference names.
		id := object.ID{Kind: node.Text(ref, "kind"), Namespace: cmp.Or(choice.namespace, node.Text(ref, "namespace")), Name: node.Text(ref, "name")}
		if id.Kind != schemas.KindSveltosCluster && id.Kind != schemas.KindCluster || id.Namespace == "" || id.Name == "" {
			r.unresolved(finding.At(o, node.Path{"spec", "clusterRefs"}.Index(i)...), "the reference names no cluster",
				"give it a kind (SveltosCluster or Cluster), a namespace and a name")
		}
		choice.refs[id] = true
	}
	r.driftChoices = append(r.driftChoices, choice)
}

// selectorOf returns an object's clusterSelector. Unlike in Kubernetes, an empty one matches nothing.
func (r profileReader) selectorOf(o *object.Object) labels.Selector {
	path, written := node.Path{"spec", "clusterSelector"}, new(metav1.LabelSelector)
	if problems := decode.Into(node.Get(o.Node, path...), written); len(problems) > 0 {
		r.unresolved(finding.At(o, path.Child(problems[0].Path...)...), problems[0].Message, problems[0].Fix)
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		r.unresolved(finding.At(o, path...), err.Error(), "correct the selector")
	}
	if err != nil || selector.Empty() {
		return labels.Nothing()
	}
	return selector
}

// unresolved reports a profile whose clusters cannot be told. Where precast emits the drift agents, leaving them out would have them pruned.
func (r profileReader) unresolved(place finding.Place, reason, fix string) {
	f := finding.New(sveltos.ProfileClustersUnknown, place, "cannot tell which clusters get drift detection: %s", reason).WithFix("%s", fix)
	switch drift := r.DriftDetection; {
	case drift.Enabled && drift.ClusterSelector == "":
		return // Every cluster gets it anyway.
	case r.Mode == schemas.ModeDeployments && drift.FromProfiles:
		f.Severity = finding.Error
	}
	r.findings.Add(f)
}

// profileWarnings reports the clusters that get a drift agent from Sveltos and none from precast.
func profileWarnings(clusters []*cluster, s *settings) finding.List {
	if s.followsProfiles() || len(s.driftChoices) == 0 {
		return nil
	}
	missed := map[*object.Object][]string{}
	for _, c := range slices.DeleteFunc(slices.Clone(clusters), s.detectsDrift) {
		if profile := s.driftProfileOf(c); profile != nil {
			missed[profile] = append(missed[profile], c.String())
		}
	}
	var findings finding.List
	for profile, names := range missed {
		findings.Add(finding.New(sveltos.DriftAgentNotGenerated, finding.At(profile, "spec", "syncMode"),
			"Sveltos runs a drift-detection-manager for %s, and precast generates none", finding.Enumerate(names)))
	}
	return findings.Sorted()
}
