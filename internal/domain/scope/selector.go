package scope

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

var selectorField = node.Path{"spec", "namespaceSelector"}

// HasSelector reports whether a ControllerScope reads the Namespaces among the inputs.
func HasSelector(o *object.Object) bool { return !node.IsNull(node.Get(o.Node, selectorField...)) }

// FieldOf returns the field below spec that gives the controller its rights in a namespace, or in the cluster for "".
func (s Scope) FieldOf(namespace string) string {
	switch {
	case namespace != "" && !slices.Contains(s.Listed, namespace):
		return "namespaceSelector"
	case len(node.Items(node.Get(s.Object.Node, namespacesField...))) == 0:
		return "deployment"
	}
	return "namespaces"
}

// selectNamespaces returns the names of the Namespaces among the inputs that a ControllerScope's selector matches.
func selectNamespaces(o *object.Object, inputs []*object.Object) (names []string, findings finding.List) {
	if !HasSelector(o) {
		return nil, nil
	}
	selector, findings := readSelector(o)
	if findings.Failed() {
		return nil, findings
	}
	candidates := 0
	for _, namespace := range inputs {
		if !namespace.Is("", "Namespace") {
			continue
		}
		candidates++
		switch {
		case !selector.Matches(storedLabels(namespace)):
		case !isNamespace(namespace.Name):
			findings.Add(invalid(namespace, node.Path{"metadata", "name"}, namespaceFix, "%q is not the name of a namespace", namespace.Name))
		case node.Text(namespace.Node, "metadata", "deletionTimestamp") != "":
			findings.Add(finding.New(NamespaceTerminating, finding.At(namespace, "metadata", "deletionTimestamp"),
				"is being deleted, so %s does not select it", o.ID))
		default:
			names = append(names, namespace.Name)
		}
	}
	// An error, since a forgotten file would otherwise prune every tenant's Role.
	if len(names) == 0 && !findings.Failed() {
		findings.Add(finding.New(NamespaceSelectorMatchedNothing, finding.At(o, selectorField...),
			"%q picks 0 of %s among the inputs", selector, finding.Plural(candidates, "Namespace")))
	}
	return names, findings
}

func readSelector(o *object.Object) (labels.Selector, finding.List) {
	var findings finding.List
	selector, problems := decode.Selector(node.Get(o.Node, selectorField...), "team=shop,tier in (a,b)")
	for _, problem := range problems {
		findings.Add(invalid(o, selectorField.Child(problem.Path...), problem.Fix, "%s", problem.Message))
	}
	// A template's unset value must not grant rights everywhere.
	if len(problems) == 0 && selector.Empty() {
		findings.Add(invalid(o, selectorField, "name a label, or remove the field; "+corev1.LabelMetadataName+" selects them all",
			"is empty, and would select every Namespace"))
	}
	return selector, findings
}

// storedLabels returns a Namespace's labels as the API server has them: it sets the name's label, whatever was written.
func storedLabels(namespace *object.Object) labels.Set {
	stored := labels.Set{}
	for key, value := range node.Fields(node.Get(namespace.Node, "metadata", "labels")) {
		stored[key] = node.Text(value)
	}
	stored[corev1.LabelMetadataName] = namespace.Name
	return stored
}
