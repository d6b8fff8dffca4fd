package rbacdiff

import (
	"encoding/json"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	kindRole        = "Role"
	kindClusterRole = "ClusterRole"
	aggregateTo     = "rbac.authorization.k8s.io/aggregate-to-"
)

// builtIn maps the aggregated roles of every cluster to the role that each is itself part of.
var builtIn = map[string]string{"view": "edit", "edit": "admin", "admin": ""}

// includesBuiltIn reports whether part is an unknown built-in role that whole aggregates.
func includesBuiltIn(whole, part string) bool {
	for name := builtIn[strings.TrimPrefix(part, kindClusterRole+" ")]; name != ""; name = builtIn[name] {
		if whole == kindClusterRole+" "+name {
			return true
		}
	}
	return false
}

type roleRef struct{ kind, namespace, name string }

func newRoleRef(kind, namespace, name string) roleRef {
	if kind != kindRole {
		namespace = ""
	}
	return roleRef{kind, namespace, name}
}

func (r roleRef) isBuiltIn() bool {
	_, listed := builtIn[r.name]
	return listed && r.kind == kindClusterRole
}

// unknown is a placeholder for the rules of a role that is not among the objects.
func (r roleRef) unknown() permission { return permission{role: r.kind + " " + r.name} }

type role struct {
	own       []permission
	labels    labels.Labels
	selectors []labels.Selector
	isBound   bool
}

type roles map[roleRef]*role

func readRoles(objects []*object.Object) roles {
	all := roles{}
	for name, partOf := range builtIn {
		ref, marks := newRoleRef(kindClusterRole, "", name), labels.Set{}
		if partOf != "" {
			marks[aggregateTo+partOf] = "true"
		}
		all[ref] = &role{
			own: []permission{ref.unknown()}, labels: marks, selectors: []labels.Selector{labels.SelectorFromValidatedSet(labels.Set{aggregateTo + name: "true"})},
		}
	}
	for _, o := range objects {
		if o.Kind == kindRole || o.Kind == kindClusterRole {
			all[newRoleRef(o.Kind, o.Namespace, o.Name)] = readRole(o)
		}
	}
	return all
}

func readRole(o *object.Object) *role {
	r := &role{labels: object.Labels{Node: node.Get(o.Node, "metadata", "labels")}}
	aggregation := node.Get(o.Node, "aggregationRule")
	if o.Kind == kindRole || node.IsNull(aggregation) {
		for _, rule := range node.Items(node.Get(o.Node, "rules")) {
			r.own = appendRule(r.own, rule)
		}
		return r
	}
	// The cluster overwrites the rules of an aggregated role, and may have parts that the objects lack.
	for _, written := range node.Items(node.Get(aggregation, "clusterRoleSelectors")) {
		description := string(node.JSON(written))
		if selector, err := readSelector(written); err == nil {
			r.selectors, description = append(r.selectors, selector), "{"+selector.String()+"}"
		}
		r.own = append(r.own, permission{role: "any other ClusterRole that matches " + description})
	}
	return r
}

func readSelector(n *node.Node) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if err := json.Unmarshal(node.JSON(n), &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func appendRule(all []permission, rule *node.Node) []permission {
	list := func(key string) []*node.Node { return node.Items(node.Get(rule, key)) }
	for _, verb := range list("verbs") {
		for _, url := range list("nonResourceURLs") {
			all = append(all, permission{verb: node.Text(verb), url: node.Text(url)})
		}
		for _, group := range list("apiGroups") {
			for _, resource := range list("resources") {
				all = appendNamed(all, permission{verb: node.Text(verb), group: node.Text(group), resource: node.Text(resource)}, list("resourceNames"))
			}
		}
	}
	return all
}

func appendNamed(all []permission, p permission, names []*node.Node) []permission {
	if len(names) == 0 {
		return append(all, p)
	}
	for _, name := range names {
		p.named, p.name = true, node.Text(name)
		all = append(all, p)
	}
	return all
}

// resolve returns what a role grants, with all that it aggregates.
func (all roles) resolve(ref roleRef) []permission {
	if all[ref] == nil {
		return []permission{ref.unknown()}
	}
	var granted []permission
	for part := range all.parts(ref) {
		granted = append(granted, all[part].own...)
	}
	return granted
}

// parts returns a role and all that it aggregates.
func (all roles) parts(ref roleRef) map[roleRef]bool {
	seen := map[roleRef]bool{ref: true}
	for queue := []*role{all[ref]}; len(queue) > 0; queue = queue[1:] {
		for _, selector := range queue[0].selectors {
			for other, part := range all {
				if other.kind == kindClusterRole && !seen[other] && selector.Matches(part.labels) {
					seen[other], queue = true, append(queue, part)
				}
			}
		}
	}
	return seen
}

// boundElsewhere returns the built-in roles, and those that are neither bound nor aggregated into a built-in or bound role.
func (all roles) boundElsewhere() []roleRef {
	var refs []roleRef
	shown := map[roleRef]bool{}
	for ref, r := range all {
		if ref.isBuiltIn() || r.isBound {
			maps.Copy(shown, all.parts(ref))
		}
	}
	for ref := range all {
		if ref.isBuiltIn() || !shown[ref] {
			refs = append(refs, ref)
		}
	}
	return refs
}
