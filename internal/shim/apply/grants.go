package apply

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// account is the ServiceAccount that a Deployment runs as.
type account struct{ namespace, name string }

func accountOf(deployment *step) account {
	b := parseBody(deployment.JSON)
	pod := func(field string) string { return b.text("spec", "template", "spec", field) }
	return account{deployment.id.Namespace, cmp.Or(pod("serviceAccountName"), pod("serviceAccount"), "default")}
}

// isSubjectOf does not count the groups that hold every account, which Kubernetes itself binds.
func (a account) isSubjectOf(binding body) bool {
	subjects, _ := binding.get("subjects").([]any)
	return slices.ContainsFunc(subjects, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		switch subject := body(fields); subject.text("kind") {
		case rbacv1.ServiceAccountKind:
			return subject.text("name") == a.name && subject.text("namespace") == a.namespace
		case rbacv1.UserKind:
			return subject.text("name") == "system:serviceaccount:"+a.namespace+":"+a.name
		case rbacv1.GroupKind:
			return subject.text("name") == "system:serviceaccounts:"+a.namespace
		}
		return false
	})
}

func (s *step) isConfined() bool {
	return s.Is("apps", "Deployment") && bytes.Contains(s.JSON, []byte(scope.Annotation)) && // This spares parsing a fleet.
		parseBody(s.JSON).get("metadata", "annotations", scope.Annotation) != nil
}

// checkGrants reports the live ClusterRoleBindings that let a confined controller out of its namespaces.
func (r *run) checkGrants(ctx context.Context) error {
	confined := where(r.steps, (*step).isConfined)
	if len(confined) == 0 {
		return nil
	}
	resource, err := r.client.Resource(ctx, rbacGroup+"/v1", "ClusterRoleBinding")
	if err != nil {
		return err
	}
	var live []body
	err = r.client.List(ctx, resource, "", metav1.ListOptions{}, func(o *unstructured.Unstructured) { live = append(live, o.Object) })
	if apierrors.IsForbidden(err) {
		r.warn("confined controllers were not checked for cluster-wide rights: " + err.Error())
		return nil
	} else if err != nil {
		return fmt.Errorf("looking for the cluster-wide rights of confined controllers: %w", err)
	}
	for _, s := range confined {
		if names := r.warnOfGrants(s, live); len(names) > 0 && r.readOnly && !s.action.IsFailure() {
			s.set(NotReady, "it is not confined while it is bound by the ClusterRoleBinding %s", finding.Enumerate(names))
		}
	}
	return nil
}

// warnOfGrants returns the names of the bindings that it warns of.
func (r *run) warnOfGrants(deployment *step, live []body) []string {
	var names []string
	a := accountOf(deployment)
	for _, binding := range where(live, a.isSubjectOf) {
		id := object.ID{Group: rbacGroup, Kind: "ClusterRoleBinding", Name: binding.text("metadata", "name")}
		inStream := where(r.steps, func(s *step) bool { return s.id == id })
		if len(inStream) > 0 && a.isSubjectOf(parseBody(inStream[0].JSON)) {
			continue
		}
		advice := "remove the subject, or the binding"
		if r.DryRun && (isGoing(r.stale, id) || slices.ContainsFunc(inStream, (*step).writes)) {
			advice = "applying the stream revokes it"
		}
		r.warn(fmt.Sprintf("%s still grants the ClusterRole %s to the ServiceAccount %s/%s of the confined %s: %s",
			id, binding.text("roleRef", "name"), a.namespace, a.name, deployment.id, advice))
		names = append(names, id.Name)
	}
	return names
}

// checkOldBinding warns of the cluster-wide binding that a namespace-scoped install had under another tool.
func (r *run) checkOldBinding(ctx context.Context) error {
	narrow := where(r.controllers(), func(s *step) bool { return s.Live != nil && s.install().NamespaceScoped })
	id := object.ID{Group: rbacGroup, Kind: "ClusterRoleBinding", Name: rolloutsName}
	if len(narrow) == 0 || isGoing(r.stale, id) {
		return nil
	}
	resource, err := r.client.Resource(ctx, rbacGroup+"/v1", id.Kind)
	if err != nil {
		return err
	}
	live, err := r.client.Get(ctx, resource, "", id.Name)
	if err != nil && !apierrors.IsForbidden(err) { // Who installs in one namespace often may not look beyond it.
		return fmt.Errorf("looking for %s: %w", id, err)
	}
	for _, s := range narrow {
		if live != nil && accountOf(s).isSubjectOf(live.Object) {
			r.warn(fmt.Sprintf("%s still gives the namespace-scoped %s its cluster-wide rights: delete it", id, s.id))
		}
	}
	return nil
}
