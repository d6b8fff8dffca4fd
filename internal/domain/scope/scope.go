// Package scope reads ControllerScopes, and holds what a confined controller and its proxy sidecar agree on.
package scope

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Scope confines one Deployment.
type Scope struct {
	Object     *object.Object
	Deployment object.ID
	// Namespaces are valid, sorted and unique, and include the Deployment's own.
	Namespaces []string
	// Listed are those of Namespaces that it has without its selector.
	Listed []string
	// Proxy is valid, or else empty.
	Proxy schemas.ScopeProxy
}

// Read returns at most one scope for each Deployment. A faulty ControllerScope yields as much
// as could be read, so that its controller is not also blamed for being unconfined.
func Read(objects []*object.Object) ([]Scope, finding.List) {
	var scopes []Scope
	var findings finding.List
	claimed := map[object.ID]*object.Object{}
	for _, o := range objects {
		if !o.Is(schemas.Group, schemas.KindControllerScope) {
			continue
		}
		scope, found := read(o, objects)
		findings.Add(found...)
		switch first := claimed[scope.Deployment]; {
		case scope.Deployment.Name == "" || !isNamespace(o.Namespace):
		case first != nil:
			findings.Add(invalid(o, deploymentField, "list all its namespaces in one ControllerScope",
				"%s is already confined by %s", scope.Deployment, first.ID))
		default:
			claimed[scope.Deployment], scopes = o, append(scopes, scope)
		}
	}
	return scopes, findings
}

var (
	deploymentField = node.Path{"spec", "deployment"}
	namespacesField = node.Path{"spec", "namespaces"}
)

const namespaceFix = "write an exact name, of at most 63 lower-case letters, digits and dashes"

func read(o *object.Object, inputs []*object.Object) (Scope, finding.List) {
	typed, findings := decode.Input[schemas.ControllerScope](o)
	// A field that is mistyped or misspelt is empty, which is no second mistake.
	decoded := !findings.Failed()
	scope := Scope{Object: o, Listed: []string{o.Namespace}}
	if o.Namespace != "" && !isNamespace(o.Namespace) { // The pipeline reports a missing one.
		findings.Add(invalid(o, node.Path{"metadata", "namespace"}, namespaceFix, "%q is not the name of a namespace", o.Namespace))
	}
	switch name := typed.Spec.Deployment; {
	case len(validation.IsDNS1123Subdomain(name)) == 0:
		scope.Deployment = object.ID{Group: "apps", Kind: "Deployment", Namespace: o.Namespace, Name: name}
	case name != "":
		findings.Add(invalid(o, deploymentField, "write the name alone: the Deployment is in the ControllerScope's namespace",
			"%q is not the name of a Deployment", name))
	case decoded:
		findings.Add(invalid(o, deploymentField, "name the controller's Deployment", "is required"))
	}
	if len(typed.Spec.Namespaces) == 0 && !HasSelector(o) && decoded {
		findings.Add(invalid(o, namespacesField,
			"list the namespaces that the controller works in, if only its own, or set spec.namespaceSelector", "is required"))
	}
	for i, namespace := range typed.Spec.Namespaces {
		if isNamespace(namespace) {
			scope.Listed = append(scope.Listed, namespace)
		} else if namespace != "" || decoded {
			findings.Add(invalid(o, namespacesField.Index(i), namespaceFix, "%q is not the name of a namespace", namespace))
		}
	}
	selected, found := selectNamespaces(o, inputs)
	findings.Add(found...)
	scope.Listed, scope.Namespaces = sortedSet(scope.Listed), sortedSet(slices.Concat(scope.Listed, selected))
	if decoded {
		findings.Add(checkProxy(o, typed.Spec.Proxy)...)
	}
	if !findings.Failed() {
		scope.Proxy = typed.Spec.Proxy
	}
	return scope, findings
}

func invalid(o *object.Object, field node.Path, fix, format string, args ...any) finding.Finding {
	return finding.New(finding.InvalidField, finding.At(o, field...), format, args...).WithFix("%s", fix)
}

func isNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// RoleName names a confined Deployment's Role and RoleBinding in each of its namespaces.
// Neither a namespace nor a Deployment has a colon in its name, so no two scopes collide.
func RoleName(deployment object.ID) string {
	return "precast:" + deployment.Namespace + ":" + deployment.Name
}
