package admission

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const scaleSuffix, usualReplicasPath = "/scale", ".spec.replicas"

var (
	ephemeralContainers = resource{Kind: "Pod", Name: "pods/ephemeralcontainers"}
	resize              = resource{Kind: "Pod", Name: "pods/resize"}
	imageRules          = []string{"forbid_tag", "registry_cache", chain.BuiltinCacheWarmer}

	scalable = []resource{
		{Kind: "ReplicationController", Name: "replicationcontrollers"},
		{Group: "apps", Kind: "Deployment", Name: "deployments"},
		{Group: "apps", Kind: "ReplicaSet", Name: "replicasets"},
		{Group: "apps", Kind: "StatefulSet", Name: "statefulsets"},
		{Group: schemas.RolloutsGroup, Kind: "Rollout", Name: "rollouts"},
	}
)

// isUpdateOnly reports a subresource through which its parent is changed.
func isUpdateOnly(r resource) bool {
	return r == ephemeralContainers || r == resize || strings.HasSuffix(r.Name, scaleSuffix)
}

// subresources returns those that change what an entry may look at, each with its parent's kind.
// A built-in reads no replicas or resources. Any other plugin may read anything.
func (i *install) subresources(n int, reach chain.EntryReach) []resource {
	builtin := i.spec.Plugins[n].Builtin
	var found []resource
	switch {
	case builtin == "":
		found = append(i.scales(n, reach), ephemeralContainers, resize)
	case slices.Contains(imageRules, builtin):
		found = append(found, ephemeralContainers)
	}
	return slices.DeleteFunc(found, func(r resource) bool { return !reach.Kinds(r.Kind) })
}

// scales returns the scale subresources that the chain can show as an update of spec.replicas, and warns of the others.
func (i *install) scales(n int, reach chain.EntryReach) []resource {
	parents := slices.Clone(scalable)
	for _, crd := range i.in.OfKind("apiextensions.k8s.io", "CustomResourceDefinition") {
		spec := node.Get(crd.Node, "spec")
		r := resource{Group: node.Text(spec, "group"), Kind: node.Text(spec, "names", "kind"), Name: node.Text(spec, "names", "plural")}
		paths := replicasPaths(spec)
		if other := slices.IndexFunc(paths, func(path string) bool { return path != usualReplicasPath }); other < 0 && len(paths) > 0 {
			parents = append(parents, r)
		} else if other >= 0 && reach.Kinds(r.Kind) && slices.Contains(reach.Operations, opUpdate) {
			i.bypassed(n, "kinds", "grant nobody "+r.Name+scaleSuffix+", or judge it with a ValidatingAdmissionPolicy",
				"scaling a "+r.Kind+" gets past "+i.entryName(n)+", as its replicas are at "+paths[other])
		}
	}
	return scalesOf(parents)
}

func scalesOf(parents []resource) (scales []resource) {
	for _, r := range parents {
		r.Name += scaleSuffix
		scales = append(scales, r)
	}
	return scales
}

func replicasPaths(definition *node.Node) (paths []string) {
	for _, version := range node.Items(node.Get(definition, "versions")) {
		if path := node.Text(version, "subresources", "scale", "specReplicasPath"); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// checkPodRule warns of an expression that a change to a running Pod gets past. Only its author can say what should hold then.
func (i *install) checkPodRule(n int) {
	entry := i.spec.Plugins[n]
	reach := chain.Reach(entry)
	if entry.CEL == nil || !reach.Kinds("Pod") || !slices.Contains(reach.Operations, opCreate) {
		return
	}
	reads := func(fields ...string) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return chain.Mentions(entry.CEL, field) })
	}
	switch {
	case reads("containers") && reads("image", "securityContext") && !reads("ephemeralContainers"):
		i.bypassed(n, "cel", "also judge object.spec.?ephemeralContainers.orValue([]), on UPDATE too",
			"an ephemeral container gets past "+i.entryName(n)+", which does not read ephemeralContainers")
	case reads("resources", "ephemeralContainers") && !slices.Contains(reach.Operations, opUpdate):
		i.bypassed(n, "operations", "add UPDATE", "a resize or an ephemeral container gets past "+i.entryName(n)+", as it is an UPDATE of the Pod")
	}
}

// bypassed warns once, though an entry may run in both phases.
func (i *install) bypassed(n int, field, fix, message string) {
	f := finding.New(chain.SubresourceNotReviewed, i.entryAt(n, field), "%s", message).WithFix("%s", fix)
	f.DryRun = i.spec.Plugins[n].DryRun
	if !slices.ContainsFunc(i.out.Findings, func(said finding.Finding) bool { return said.Message == message }) {
		i.out.Findings.Add(f)
	}
}

// noteParent records that the webhook must read the parent, if an entry is called for a scale subresource.
func (i *install) noteParent(r resource, reach chain.EntryReach) {
	if name, isScale := strings.CutSuffix(r.Name, scaleSuffix); isScale && reach.ReadsParent && r.Kind != "Scale" && slices.Contains(reach.Operations, opUpdate) {
		i.parents = append(i.parents, resource{Group: r.Group, Name: name})
	}
}

// parentRights let the webhook read the objects that it is asked to scale.
func (i *install) parentRights() (rules []rbacv1.PolicyRule) {
	byGroup := map[string][]string{}
	for _, r := range i.parents {
		byGroup[r.Group] = append(byGroup[r.Group], r.Name)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		names := slices.Compact(slices.Sorted(slices.Values(byGroup[group])))
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: names, Verbs: []string{"get"}})
	}
	return rules
}
