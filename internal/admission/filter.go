package admission

import (
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/node"
)

const negation = "(!~)"

var (
	allOperations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
	writes        = allOperations[:2:2]
	subRoutes     = []string{"pods", "deployments", "daemonsets", "statefulsets", "others"}
)

// pattern is an unanchored regular expression, perhaps negated. The zero pattern matches everything.
type pattern struct {
	expression *regexp.Regexp
	negated    bool
}

func compilePattern(text string) (pattern, error) {
	if text == "" {
		return pattern{}, nil
	}
	rest, negated := strings.CutPrefix(text, negation)
	if rest == "" {
		rest, negated = text, false
	}
	expression, err := regexp.Compile(rest)
	return pattern{expression, negated}, err
}

// matches judges one thing by all its names, so that a negation excludes it under each.
func (p pattern) matches(names ...string) bool {
	return p.expression == nil || slices.ContainsFunc(names, p.expression.MatchString) != p.negated
}

type metadataFilter struct {
	field, key string
	value      pattern
}

// filter says which requests an entry is for.
type filter struct {
	kinds, namespaces, endpoints pattern
	scopes                       []Scope
	operations                   []string
	metadata                     []metadataFilter
}

func (f *filter) matchesRequest(r *Request) bool {
	return slices.Contains(f.scopes, r.Scope) && slices.Contains(f.operations, r.Operation) &&
		f.kinds.matches(r.Kind) && f.namespaces.matches(r.Namespace) && f.matchesRoute(r)
}

func (f *filter) matchesRoute(r *Request) bool {
	if f.endpoints.expression == nil {
		return true
	}
	route := r.Scope.route()
	if r.Endpoint != "" && r.Endpoint != route {
		return f.endpoints.matches(r.Endpoint)
	}
	return f.endpoints.matches(route, route+"/"+subRoute(r.Kind))
}

// reachesRoute reports whether any request on /validate or /mutate can match.
func (f *filter) reachesRoute(route string) bool {
	return slices.ContainsFunc(subRoutes, func(sub string) bool { return f.endpoints.matches(route, route+"/"+sub) })
}

func (f *filter) matchesMetadata(tree *node.Node) bool {
	for _, m := range f.metadata {
		value := node.Get(tree, "metadata", m.field, m.key)
		if value == nil || !m.value.matches(node.Text(value)) {
			return false
		}
	}
	return true
}

func (s Scope) route() string {
	if s == Mutating {
		return "/mutate"
	}
	return "/validate"
}

func subRoute(kind string) string {
	switch kind {
	case "Pod", "Deployment", "DaemonSet", "StatefulSet":
		return strings.ToLower(kind) + "s"
	}
	return "others"
}
