// Package rollouts decides which RolloutManagers may share a cluster: one
// cluster-scoped manager alone, or namespace-scoped and confined ones that share no namespace.
// It is pure, so it judges files and live managers alike.
package rollouts

import (
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Violation is one reason to refuse a manager.
type Violation struct {
	Rule finding.Rule
	// Message names the managers involved; finding.Enumerate shortens a long list.
	Message string
	Fix     string
}

// Check returns the violations of each manager that has any, whatever the order of managers.
// Where there is room for only one reason, as in a status condition, it is the first.
func Check(managers []Manager, settings schemas.RolloutsSettings) map[object.ID][]Violation {
	s := newSet(managers, settings)
	refused := map[object.ID][]Violation{}
	for _, m := range managers {
		for _, rule := range []func(Manager) *Violation{unreadable, twoScopes, s.wrongScope, s.unlistedNamespace, s.rivals, s.overlaps} {
			if v := rule(m); v != nil {
				refused[m.ID] = append(refused[m.ID], *v)
			}
		}
	}
	return refused
}

// set holds the managers' names, sorted and grouped as the rules ask for them.
type set struct {
	settings                                 schemas.RolloutsSettings
	clusterScoped, namespaceScoped, confined []string
	// residents live in a namespace, and claimants control it. Neither has the cluster-scoped ones.
	residents, claimants map[string][]string
}

func newSet(managers []Manager, settings schemas.RolloutsSettings) set {
	s := set{settings: settings, residents: map[string][]string{}, claimants: map[string][]string{}}
	sorted := slices.SortedFunc(slices.Values(managers), func(a, b Manager) int { return object.Compare(a.ID, b.ID) })
	for _, m := range sorted {
		switch {
		case m.isClusterWide():
			s.clusterScoped = append(s.clusterScoped, m.name())
			continue
		case m.IsConfined():
			s.confined = append(s.confined, m.name())
		default:
			s.namespaceScoped = append(s.namespaceScoped, m.name())
		}
		s.residents[m.Namespace] = append(s.residents[m.Namespace], m.name())
		for _, namespace := range m.claims() {
			s.claimants[namespace] = append(s.claimants[namespace], m.name())
		}
	}
	return s
}

func unreadable(m Manager) *Violation {
	if m.Unreadable == nil {
		return nil
	}
	return violation(finding.InvalidField, "%s of %s cannot be read: %v", scope.Annotation, m.name(), m.Unreadable).
		withFix("list exact namespaces, joined by commas")
}

func twoScopes(m Manager) *Violation {
	if !m.NamespaceScoped || m.Namespaces == nil {
		return nil
	}
	return violation(InvalidRolloutManagerScope, "%s is namespace-scoped, so it cannot also be confined to %s", m.name(), finding.Enumerate(m.Namespaces)).
		withFix("remove namespaceScoped, or the ControllerScope and " + scope.Annotation)
}

// wrongScope holds a confined manager to the settings for cluster scope, since it reaches beyond its namespace.
func (s set) wrongScope(m Manager) *Violation {
	forbiddenBy, own := schemas.ScopeNamespace, m.scope()
	if m.NamespaceScoped {
		forbiddenBy = schemas.ScopeCluster
	}
	switch others := s.otherScopes(m); {
	case s.settings.AllowedScope == forbiddenBy:
		v := violation(InvalidRolloutManagerScope, "%s is %s, but spec.rollouts.allowedScope is %s", m.name(), own, forbiddenBy)
		if others != "" {
			v.Message += ", and it cannot run beside " + others
		}
		if m.IsConfined() {
			return v.withFix("set namespaceScoped: true and do not confine it, or change spec.rollouts.allowedScope")
		}
		return v.withFix(fmt.Sprintf("set namespaceScoped: %t, or change spec.rollouts.allowedScope", !m.NamespaceScoped))
	case others != "":
		return violation(InvalidRolloutManagerScope, "%s is %s, and cannot run beside %s", m.name(), own, others)
	}
	return nil
}

// otherScopes names the managers whose scope does not mix with m's.
func (s set) otherScopes(m Manager) string {
	var groups []string
	add := func(scope string, names []string) {
		if len(names) > 0 {
			groups = append(groups, "the "+scope+" "+finding.Enumerate(names))
		}
	}
	if m.isClusterWide() {
		add("namespace-scoped", s.namespaceScoped)
		add("confined", s.confined)
	} else {
		add("cluster-scoped", s.clusterScoped)
	}
	return strings.Join(groups, ", or ")
}

func (s set) unlistedNamespace(m Manager) *Violation {
	listed := s.settings.ClusterScopedNamespaces
	if m.NamespaceScoped || s.settings.AllowedScope == schemas.ScopeNamespace || len(listed) == 0 || slices.Contains(listed, m.Namespace) {
		return nil
	}
	return violation(InvalidRolloutManagerNamespace,
		"%s is %s, but spec.rollouts.clusterScopedNamespaces lists only %q", m.name(), m.scope(), listed)
}

// rivals finds the managers whose objects would have the names of m's.
func (s set) rivals(m Manager) *Violation {
	if m.isClusterWide() && len(s.clusterScoped) > 1 {
		return violation(MultipleClusterScopedRolloutManager,
			"only one manager may be cluster-scoped, but %s are", finding.Enumerate(s.clusterScoped))
	}
	if neighbours := s.residents[m.Namespace]; !m.isClusterWide() && len(neighbours) > 1 {
		return violation(DuplicateRolloutManager,
			"a namespace has room for one install, but %s share one", finding.Enumerate(neighbours))
	}
	return nil
}

// overlaps finds the managers of other namespaces that would control some of m's Rollouts.
func (s set) overlaps(m Manager) *Violation {
	if m.isClusterWide() {
		return nil
	}
	var shared, others []string
	for _, namespace := range m.claims() {
		outsiders := slices.DeleteFunc(slices.Clone(s.claimants[namespace]), func(name string) bool {
			return slices.Contains(s.residents[m.Namespace], name)
		})
		if len(outsiders) > 0 {
			shared, others = append(shared, namespace), append(others, outsiders...)
		}
	}
	if len(shared) == 0 {
		return nil
	}
	slices.Sort(others)
	return violation(OverlappingRolloutManagers, "%s would share the Rollouts in %s with %s",
		m.name(), finding.Enumerate(shared), finding.Enumerate(slices.Compact(others)))
}

func violation(code finding.Rule, format string, args ...any) *Violation {
	f := finding.New(code, finding.Place{}, format, args...)
	return &Violation{Rule: code, Message: f.Message, Fix: f.Fix}
}

func (v *Violation) withFix(fix string) *Violation {
	v.Fix = fix
	return v
}
