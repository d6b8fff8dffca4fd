package rpp

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

var subjectKinds = []string{rbacv1.GroupKind, rbacv1.ServiceAccountKind, rbacv1.UserKind}

func (r *reader) subjects(listed []rbacv1.Subject) {
	field := node.Path{"spec", "subjects"}
	var subjects []rbacv1.Subject
	for i, written := range listed {
		if subject := r.subject(field.Index(i), written); !slices.Contains(subjects, subject) {
			subjects = append(subjects, subject)
		}
	}
	r.set(field, func(p *proxy) { p.subjects = subjects })
}

// subject returns the subject as the API server stores it.
func (r *reader) subject(field node.Path, subject rbacv1.Subject) rbacv1.Subject {
	if subject.Name == "" {
		r.invalid(field.Child("name"), "name the user, group or service account", "is required")
	}
	group := rbacv1.GroupName
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		group = ""
		r.serviceAccount(field, subject)
	case rbacv1.UserKind, rbacv1.GroupKind:
		if subject.Namespace != "" {
			r.invalid(field.Child("namespace"), "remove it, or write kind: ServiceAccount", "a %s has no namespace", subject.Kind)
		}
	default:
		r.invalid(field.Child("kind"), text.OneOf(subject.Kind, subjectKinds), "%q is not a kind of subject", subject.Kind)
		return subject
	}
	if subject.APIGroup != "" && subject.APIGroup != group {
		r.invalid(field.Child("apiGroup"), "leave it out", "must be %q for a %s", group, subject.Kind)
	}
	subject.APIGroup = group
	return subject
}

func (r *reader) serviceAccount(field node.Path, subject rbacv1.Subject) {
	if subject.Name != "" && len(validation.IsDNS1123Subdomain(subject.Name)) > 0 {
		r.invalid(field.Child("name"), "use lower-case letters, digits, dashes and dots", "%q is not the name of a ServiceAccount", subject.Name)
	}
	if subject.Namespace == "" {
		// The API server would default it to the RoleBinding's namespace, where no client runs.
		r.invalid(field.Child("namespace"), "name the namespace that the ServiceAccount is in", "is required for a ServiceAccount")
		return
	}
	r.requireNamespace(field.Child("namespace"), subject.Namespace)
}
