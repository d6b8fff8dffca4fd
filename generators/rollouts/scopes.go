package rollouts

import (
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

var namespacesAnnotation = node.Path{"metadata", "annotations", scope.Annotation}

// confine gives each manager the ControllerScope of its Deployment, if there is one.
func confine(managers []manager, in *generate.Inputs) {
	scopes, _ := scope.Read(in.Objects) // The transformer reports what is wrong with them.
	byNamespace := map[string]*scope.Scope{}
	for i, scope := range scopes {
		if scope.Deployment.Name == rollouts.Name {
			byNamespace[scope.Deployment.Namespace] = &scopes[i]
		}
	}
	for i := range managers {
		managers[i].confinement = byNamespace[managers[i].Namespace]
	}
}

// judged takes a manager that is only annotated at its word, so that no other is blamed for its missing ControllerScope.
func (m manager) judged() rollouts.Manager {
	judged := rollouts.Read(m.Object)
	judged.NamespaceScoped = m.spec.NamespaceScoped
	if m.confinement != nil {
		judged.Namespaces, judged.Unreadable = m.confinement.Namespaces, nil
	}
	return judged
}

func checkScopes(managers []manager, settings schemas.RolloutsSettings) finding.List {
	var findings finding.List
	var set []rollouts.Manager
	for _, m := range managers {
		judged := m.judged()
		if m.scopeKnown {
			set = append(set, judged)
		}
		if judged.IsConfined() && judged.Unreadable == nil && m.confinement == nil {
			findings.Add(finding.New(rollouts.ControllerScopeMissing, finding.At(m.Object, namespacesAnnotation...),
				"claims to be confined, but no ControllerScope names the Deployment %s/%s", m.Namespace, rollouts.Name))
		}
	}
	refused := rollouts.Check(set, settings)
	for _, m := range managers {
		for _, v := range refused[m.ID] {
			findings.Add(finding.New(v.Rule, placeOf(v.Rule, m.Object), "%s", v.Message).WithFix("%s", v.Fix))
		}
	}
	return findings
}

func placeOf(code finding.Rule, manager *object.Object) finding.Place {
	switch code {
	case finding.InvalidField:
		return finding.At(manager, namespacesAnnotation...)
	case rollouts.InvalidRolloutManagerNamespace, rollouts.DuplicateRolloutManager:
		return finding.At(manager, "metadata", "namespace")
	case rollouts.OverlappingRolloutManagers:
		return finding.At(manager)
	}
	return finding.At(manager, "spec", "namespaceScoped")
}

// annotations marks each confined manager, so that it is judged alike once it is in a cluster.
func annotations(managers []manager) []generate.Edit {
	var edits []generate.Edit
	for _, m := range managers {
		if m.confinement != nil {
			edits = append(edits, generate.Edit{
				Object: m.ID, Path: namespacesAnnotation, Value: node.String(scope.Format(m.confinement.Namespaces)),
				Cause: func() generate.Cause { return byInput(finding.At(m.confinement.Object, "spec", "namespaces")) },
			})
		}
	}
	return edits
}
