package rollouts

import (
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Manager is what the check for overlapping scopes needs to know of a RolloutManager, or of its Deployment.
type Manager struct {
	object.ID
	NamespaceScoped bool
	// Namespaces are those that the manager is confined to, sorted and with its own. Nil means not confined.
	Namespaces []string
	// Unreadable is what is wrong with its annotation. It then counts as confined to its own namespace.
	Unreadable error
}

// Read returns the manager that a RolloutManager or a controller's Deployment stands for, by its own content alone.
func Read(o *object.Object) Manager {
	m := Manager{ID: o.ID, NamespaceScoped: node.Text(o.Node, "spec", "namespaceScoped") == "true"}
	if o.Is("apps", "Deployment") {
		m.NamespaceScoped = runsNamespaced(o)
	}
	if listed := node.Get(o.Node, "metadata", "annotations", scope.Annotation); listed != nil {
		m.Namespaces, m.Unreadable = scope.Parse(listed.Value)
		if i, found := slices.BinarySearch(m.Namespaces, o.Namespace); !found {
			m.Namespaces = slices.Insert(m.Namespaces, i, o.Namespace)
		}
	}
	return m
}

func runsNamespaced(deployment *object.Object) bool {
	return slices.ContainsFunc(node.Items(node.Get(deployment.Node, "spec", "template", "spec", "containers")),
		func(container *node.Node) bool { return FlagIsOn(container, "--namespaced") })
}

// FlagIsOn reads a boolean flag in a container's command and args as the controller does: the last one wins.
func FlagIsOn(container *node.Node, name string) (on bool) {
	for _, arg := range slices.Concat(node.Items(node.Get(container, "command")), node.Items(node.Get(container, "args"))) {
		if flag, value, hasValue := strings.Cut(arg.Value, "="); flag == name {
			on, _ = strconv.ParseBool(value)
			on = on || !hasValue
		}
	}
	return on
}

// IsConfined reports whether the controller runs in cluster scope, and yet sees only Namespaces.
func (m Manager) IsConfined() bool { return !m.NamespaceScoped && m.Namespaces != nil }

func (m Manager) isClusterWide() bool { return !m.NamespaceScoped && m.Namespaces == nil }

// claims returns the namespaces of a manager that is not cluster-wide.
func (m Manager) claims() []string {
	if m.IsConfined() {
		return m.Namespaces
	}
	return []string{m.Namespace}
}

func (m Manager) scope() string {
	switch {
	case m.NamespaceScoped:
		return "namespace-scoped"
	case m.IsConfined():
		return "confined"
	}
	return "cluster-scoped"
}

func (m Manager) name() string { return m.Namespace + "/" + m.Name }
