// Package rolloutscope decides which RolloutManagers may share a cluster: one
// cluster-scoped manager alone, or namespace-scoped ones in distinct namespaces.
// It is pure, so it judges files and live managers alike.
package rolloutscope

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/schemas"
)

// Manager is all that the rule needs to know of a RolloutManager.
type Manager struct {
	object.ID
	NamespaceScoped bool
}

// Violation is one reason to refuse a manager.
type Violation struct {
	Code finding.Code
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
		for _, rule := range []func(Manager) *Violation{s.wrongScope, s.unlistedNamespace, s.rivals} {
			if v := rule(m); v != nil {
				refused[m.ID] = append(refused[m.ID], *v)
			}
		}
	}
	return refused
}

// set holds the managers' names, sorted and grouped as the rules ask for them.
type set struct {
	settings        schemas.RolloutsSettings
	clusterScoped   []string
	namespaceScoped []string
	byNamespace     map[string][]string
}

func newSet(managers []Manager, settings schemas.RolloutsSettings) set {
	s := set{settings: settings, byNamespace: map[string][]string{}}
	sorted := slices.SortedFunc(slices.Values(managers), func(a, b Manager) int { return object.Compare(a.ID, b.ID) })
	for _, m := range sorted {
		if !m.NamespaceScoped {
			s.clusterScoped = append(s.clusterScoped, m.name())
			continue
		}
		s.namespaceScoped = append(s.namespaceScoped, m.name())
		s.byNamespace[m.Namespace] = append(s.byNamespace[m.Namespace], m.name())
	}
	return s
}

func (m Manager) name() string { return m.Namespace + "/" + m.Name }

func (s set) wrongScope(m Manager) *Violation {
	own, forbiddenBy, otherScope, others := "cluster", schemas.ScopeNamespace, "namespace", s.namespaceScoped
	if m.NamespaceScoped {
		own, forbiddenBy, otherScope, others = "namespace", schemas.ScopeCluster, "cluster", s.clusterScoped
	}
	switch {
	case s.settings.AllowedScope == forbiddenBy:
		v := violation(finding.InvalidRolloutManagerScope, "%s is %s-scoped, but spec.rollouts.allowedScope is %s", m.name(), own, forbiddenBy)
		if len(others) > 0 {
			v.Message += fmt.Sprintf(", and it cannot run beside the %s-scoped %s", otherScope, finding.Enumerate(others))
		}
		v.Fix = fmt.Sprintf("set namespaceScoped: %t, or change spec.rollouts.allowedScope", !m.NamespaceScoped)
		return v
	case len(others) > 0:
		return violation(finding.InvalidRolloutManagerScope, "%s is %s-scoped, and cannot run beside the %s-scoped %s",
			m.name(), own, otherScope, finding.Enumerate(others))
	}
	return nil
}

func (s set) unlistedNamespace(m Manager) *Violation {
	listed := s.settings.ClusterScopedNamespaces
	if m.NamespaceScoped || s.settings.AllowedScope == schemas.ScopeNamespace || len(listed) == 0 || slices.Contains(listed, m.Namespace) {
		return nil
	}
	return violation(finding.InvalidRolloutManagerNamespace,
		"%s is cluster-scoped, but spec.rollouts.clusterScopedNamespaces lists only %q", m.name(), listed)
}

// rivals finds the managers of m's own scope that would control the same Rollouts.
func (s set) rivals(m Manager) *Violation {
	if !m.NamespaceScoped && len(s.clusterScoped) > 1 {
		return violation(finding.MultipleClusterScopedRolloutManager,
			"only one manager may be cluster-scoped, but %s are", finding.Enumerate(s.clusterScoped))
	}
	if neighbours := s.byNamespace[m.Namespace]; m.NamespaceScoped && len(neighbours) > 1 {
		return violation(finding.DuplicateRolloutManager,
			"a namespace has room for one install, but %s share one", finding.Enumerate(neighbours))
	}
	return nil
}

func violation(code finding.Code, format string, args ...any) *Violation {
	f := finding.New(code, finding.Place{}, format, args...)
	return &Violation{Code: code, Message: f.Message, Fix: f.Fix}
}
