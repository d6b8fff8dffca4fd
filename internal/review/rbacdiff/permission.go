package rbacdiff

import (
	"cmp"
	"slices"
	"strings"
)

const (
	wildcard = "*"
	// everywhere stands in the place of a namespace for a ClusterRoleBinding.
	everywhere = "*"
)

// permission is one verb on one resource or URL, or else all of an unknown role.
type permission struct {
	verb, group, resource string
	// named tells the empty name, which a rule may list, from any name.
	named bool
	name  string
	url   string
	role  string
}

// covers reports whether p allows all that other does, as the API server would judge.
func (p permission) covers(other permission) bool {
	switch {
	case p.role != "" || other.role != "":
		return p.role == other.role || includesBuiltIn(p.role, other.role)
	case p.verb != wildcard && p.verb != other.verb, (p.url == "") != (other.url == ""):
		return false
	case p.url != "":
		return p.url == other.url || strings.HasSuffix(p.url, wildcard) && strings.HasPrefix(other.url, strings.TrimRight(p.url, wildcard))
	case p.group != wildcard && p.group != other.group, p.named && (!other.named || p.name != other.name):
		return false
	case p.resource == wildcard || p.resource == other.resource:
		return true
	}
	subresource, ofAny := strings.CutPrefix(p.resource, "*/")
	return ofAny && strings.HasSuffix(other.resource, "/"+subresource)
}

// clusterScoped lists built-in resources on which a RoleBinding grants nothing. It leaves out
// namespaces and clusterroles: a RoleBinding can grant its own namespace, and bind.
var clusterScoped = map[string][]string{
	"":                             {"nodes", "persistentvolumes"},
	"admissionregistration.k8s.io": {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"},
	"apiextensions.k8s.io":         {"customresourcedefinitions"},
	"apiregistration.k8s.io":       {"apiservices"},
	"authentication.k8s.io":        {"tokenreviews"},
	"authorization.k8s.io":         {"subjectaccessreviews"},
	"certificates.k8s.io":          {"certificatesigningrequests"},
	"networking.k8s.io":            {"ingressclasses"},
	"rbac.authorization.k8s.io":    {"clusterrolebindings"},
	"scheduling.k8s.io":            {"priorityclasses"},
	"storage.k8s.io":               {"csidrivers", "csinodes", "storageclasses", "volumeattachments"},
}

func (p permission) isClusterScoped() bool {
	resource, _, _ := strings.Cut(p.resource, "/")
	return p.url != "" || slices.Contains(clusterScoped[p.group], resource)
}

func (p permission) qualifiedResource() string {
	resource, _, _ := strings.Cut(p.resource, "/")
	if p.group == "" && resource != wildcard {
		return p.resource
	}
	return resource + "." + cmp.Or(p.group, "core") + p.resource[len(resource):]
}

func (p permission) in(namespace string) Right {
	right := Right{Role: p.role}
	switch {
	case p.url != "":
		right.Verbs, right.URLs = []string{p.verb}, []string{p.url}
	case p.role == "":
		right.Verbs, right.Resources = []string{p.verb}, []string{p.qualifiedResource()}
	}
	if p.named {
		right.Names = []string{p.name}
	}
	switch {
	case namespace == "":
		right.Scope = WhereBound
	case namespace != everywhere:
		right.Scope, right.Namespaces = InNamespaces, []string{namespace}
	case p.isClusterScoped():
		right.Scope = Cluster
	default:
		right.Scope = AllNamespaces
	}
	return right
}

type permissions map[permission]bool

func (set permissions) covers(p permission) bool { return set[p] || set.hasWider(p) }

func (set permissions) hasWider(p permission) bool {
	for other := range set {
		if other.covers(p) && !p.covers(other) {
			return true
		}
	}
	return false
}

func (set permissions) hasPartOf(p permission) bool {
	for other := range set {
		if p.covers(other) {
			return true
		}
	}
	return false
}

// grants holds a subject's permissions by namespace.
type grants map[string]permissions

func (g grants) add(namespace string, p permission) {
	if g[namespace] == nil {
		g[namespace] = permissions{}
	}
	g[namespace][p] = true
}

// minus returns the rights of g that other lacks, without those that a wider one of them implies.
func (g grants) minus(other grants) []Right {
	var rights []Right
	for namespace, set := range g {
		for p := range set {
			if other[namespace].covers(p) || other[everywhere].covers(p) ||
				set.hasWider(p) || namespace != everywhere && g[everywhere].covers(p) {
				continue
			}
			right := p.in(namespace)
			right.Except, right.Partial = other.overlap(p, namespace)
			rights = append(rights, right)
		}
	}
	return rights
}

// overlap returns the namespaces in which g has a right that it lacks overall, and whether it has a narrower one.
func (g grants) overlap(p permission, namespace string) (wholeIn []string, partial bool) {
	if namespace != everywhere {
		return nil, g[namespace].hasPartOf(p) || g[everywhere].hasPartOf(p)
	}
	for name, set := range g {
		if name != "" && set.covers(p) {
			wholeIn = append(wholeIn, name)
		} else {
			partial = partial || set.hasPartOf(p)
		}
	}
	slices.Sort(wholeIn)
	return wholeIn, partial
}
