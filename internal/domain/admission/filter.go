package admission

import (
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/node"
)

const negation = "(!~)"

var (
	allOperations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
	writes        = allOperations[:2:2]
	subRoutes     = []string{"pods", "deployments", "daemonsets", "statefulsets", "others"}
)

// Pattern is an unanchored regular expression, perhaps negated. The zero pattern matches everything.
type Pattern struct {
	// Expression is nil without a filter.
	Expression *regexp.Regexp
	Negated    bool
}

func compilePattern(text string) (Pattern, error) {
	if text == "" {
		return Pattern{}, nil
	}
	rest, negated := strings.CutPrefix(text, negation)
	if rest == "" {
		rest, negated = text, false
	}
	expression, err := regexp.Compile(rest)
	return Pattern{expression, negated}, err
}

// Matches judges one thing by all its names, so that a negation excludes it under each.
func (p Pattern) Matches(names ...string) bool {
	return p.Expression == nil || slices.ContainsFunc(names, p.Expression.MatchString) != p.Negated
}

type metadataFilter struct {
	field, key string
	value      Pattern
}

// filter says which requests an entry is for.
type filter struct {
	kinds, namespaces, endpoints Pattern
	scopes                       []Scope
	operations                   []string
	metadata                     []metadataFilter
	exemptUsers, exemptGroups    []string
}

func (f *filter) matchesRequest(r *Request) bool {
	return slices.Contains(f.scopes, r.Scope) && slices.Contains(f.operations, r.Operation) &&
		f.kinds.Matches(r.Kind) && f.namespaces.Matches(r.Namespace) && f.matchesRoute(r) && !f.exempts(r.User) &&
		(!r.isUpkeep() || !f.kinds.Matches(kindThatNobodyNames))
}

func (f *filter) exempts(user plugin.UserInfo) bool {
	return slices.Contains(f.exemptUsers, user.Username) ||
		slices.ContainsFunc(f.exemptGroups, func(group string) bool { return slices.Contains(user.Groups, group) })
}

func (f *filter) matchesRoute(r *Request) bool {
	if f.endpoints.Expression == nil {
		return true
	}
	route := r.Scope.route()
	if r.Endpoint != "" && r.Endpoint != route {
		return f.endpoints.Matches(r.Endpoint)
	}
	return f.takes(route, subRoute(r.Kind))
}

// takes reports whether the entry runs on /validate or /mutate for the kinds of a sub-route.
// As in veradco, an entry that asks for others takes any kind.
func (f *filter) takes(route, sub string) bool {
	return f.endpoints.Matches(route, route+"/"+sub) || !f.endpoints.Negated && f.endpoints.Matches(route+"/others")
}

// reachesRoute reports whether any request on /validate or /mutate can match.
func (f *filter) reachesRoute(route string) bool {
	return slices.ContainsFunc(subRoutes, func(sub string) bool { return f.takes(route, sub) })
}

func (f *filter) matchesMetadata(tree *node.Node) bool {
	for _, m := range f.metadata {
		value := node.Get(tree, "metadata", m.field, m.key)
		if value == nil || !m.value.Matches(node.Text(value)) {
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
