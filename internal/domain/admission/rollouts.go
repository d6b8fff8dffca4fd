package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

func isRolloutManager(kind string) bool { return kind == schemas.KindRolloutManager }

type rolloutsScope struct {
	settings schemas.RolloutsSettings
	managers func(context.Context) ([]rollouts.Manager, error)
}

func newRolloutsScope(configuration string, env Environment) (runner, error) {
	var config struct {
		AllowedScope            string   `json:"allowedScope"`
		ClusterScopedNamespaces []string `json:"clusterScopedNamespaces"`
	}
	if err := configure(configuration, &config); err != nil {
		return nil, err
	}
	scopes := []string{string(schemas.ScopeAny), string(schemas.ScopeCluster), string(schemas.ScopeNamespace)}
	if config.AllowedScope != "" && !slices.Contains(scopes, config.AllowedScope) {
		return nil, fmt.Errorf("allowedScope is %q; %s", config.AllowedScope, text.OneOf(config.AllowedScope, scopes))
	}
	settings := schemas.RolloutsSettings{AllowedScope: schemas.AllowedScope(config.AllowedScope), ClusterScopedNamespaces: config.ClusterScopedNamespaces}
	return rolloutsScope{settings, env.Managers}.judge, nil
}

func (s rolloutsScope) judge(ctx context.Context, c *call) (outcome, error) {
	tree, old, err := c.trees()
	if err != nil || tree == nil || c.Group != schemas.RolloutsGroup || c.SubResource != "" {
		return allow(), err
	}
	candidate := c.manager(tree)
	// An update that keeps the scope makes nothing worse, and may be part of the repair.
	if old != nil && sameScope(candidate, c.manager(old)) {
		return allow(), nil
	}
	if s.managers == nil {
		return outcome{}, errors.New("RolloutManagers cannot be listed here")
	}
	existing, err := s.managers(ctx)
	if err != nil {
		return outcome{}, fmt.Errorf("listing RolloutManagers: %w", err)
	}
	others := slices.DeleteFunc(slices.Clone(existing), func(m rollouts.Manager) bool {
		return m.Namespace == candidate.Namespace && m.Name == candidate.Name
	})
	var faults []string
	for _, v := range rollouts.Check(append(others, candidate), s.settings)[candidate.ID] {
		faults = append(faults, Problem{Message: v.Message, Fix: v.Fix}.String())
	}
	if len(faults) > 0 {
		return deny("%s", strings.Join(faults, "; ")), nil
	}
	return allow(), nil
}

func (c *call) manager(tree *node.Node) rollouts.Manager {
	o := object.New(tree)
	if o.Namespace == "" {
		o.Namespace = c.Namespace
	}
	return rollouts.Read(o)
}

func sameScope(a, b rollouts.Manager) bool {
	return a.NamespaceScoped == b.NamespaceScoped && slices.Equal(a.Namespaces, b.Namespaces) && (a.Unreadable == nil) == (b.Unreadable == nil)
}
