package proxy_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// tenant is a ServiceAccount with a real token, and the namespaces that its proxy is told of.
type tenant struct {
	*cluster
	home       string
	token      string
	namespaces []string
}

const accountName = "controller"

var tenantCount atomic.Int32

// tenant creates an account without rights, and a namespace for each suffix.
func (c *cluster) tenant(t *testing.T, suffixes ...string) *tenant {
	t.Helper()
	n := &tenant{cluster: c, home: fmt.Sprintf("t%03d", tenantCount.Add(1))}
	c.createNamespace(t, n.home)
	for _, suffix := range suffixes {
		n.namespaces = append(n.namespaces, n.home+"-"+suffix)
		c.createNamespace(t, n.home+"-"+suffix)
	}
	accounts := c.admin.CoreV1().ServiceAccounts(n.home)
	_, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(accountName)}, metav1.CreateOptions{})
	noError(t, err)
	request, err := accounts.CreateToken(t.Context(), accountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	noError(t, err)
	n.token = request.Status.Token
	return n
}

// settledTenant may do anything in its namespaces, and has the ConfigMap "seed" in each.
func (c *cluster) settledTenant(t *testing.T, suffixes ...string) *tenant {
	t.Helper()
	n := c.tenant(t, suffixes...)
	for _, namespace := range n.namespaces {
		n.grant(t, namespace)
		n.create(t, namespace, "seed")
	}
	return n
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (c *cluster) createNamespace(t *testing.T, name string) {
	t.Helper()
	_, err := c.admin.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: named(name)}, metav1.CreateOptions{})
	noError(t, err)
}

func (n *tenant) user() string { return "system:serviceaccount:" + n.home + ":" + accountName }

func (n *tenant) account() rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: n.home, Name: accountName}
}

var everything = rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"}

func (n *tenant) makeAdministrator(t *testing.T) {
	t.Helper()
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: named(n.home), RoleRef: everything, Subjects: []rbacv1.Subject{n.account()}}
	_, err := n.admin.RbacV1().ClusterRoleBindings().Create(t.Context(), binding, metav1.CreateOptions{})
	noError(t, err)
	n.awaitAccess(t, metav1.NamespaceAll, true)
}

func (n *tenant) bind(t *testing.T, namespace, name string, role rbacv1.RoleRef, subject rbacv1.Subject) {
	t.Helper()
	binding := &rbacv1.RoleBinding{ObjectMeta: named(name), RoleRef: role, Subjects: []rbacv1.Subject{subject}}
	_, err := n.admin.RbacV1().RoleBindings(namespace).Create(t.Context(), binding, metav1.CreateOptions{})
	noError(t, err)
	n.awaitAccess(t, namespace, true)
}

func (n *tenant) unbind(t *testing.T, namespace, name string) {
	t.Helper()
	noError(t, n.admin.RbacV1().RoleBindings(namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
}

func (n *tenant) grant(t *testing.T, namespace string) {
	t.Helper()
	n.bind(t, namespace, n.home, everything, n.account())
}

func (n *tenant) revoke(t *testing.T, namespace string) {
	t.Helper()
	n.unbind(t, namespace, n.home)
	n.awaitAccess(t, namespace, false)
}

// awaitAccess waits for the API server's authorizer, which learns of bindings through a cache.
func (n *tenant) awaitAccess(t *testing.T, namespace string, want bool) {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               n.user(),
		Groups:             []string{"system:serviceaccounts:" + n.home},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "list", Resource: "configmaps"},
	}}
	awaitThat(t, "the binding takes effect", func() bool {
		answer, err := n.admin.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed == want
	})
}

// The three writes return what an informer should report of them.

func (c *cluster) create(t *testing.T, namespace, name string) string {
	t.Helper()
	created, err := c.admin.CoreV1().ConfigMaps(namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named(name)}, metav1.CreateOptions{})
	noError(t, err)
	return "add " + versioned(created)
}

func (c *cluster) updateSeed(t *testing.T, namespace, value string) string {
	t.Helper()
	patch := fmt.Appendf(nil, `{"data":{"value":%q}}`, value)
	updated, err := c.admin.CoreV1().ConfigMaps(namespace).Patch(t.Context(), "seed", types.MergePatchType, patch, metav1.PatchOptions{})
	noError(t, err)
	return "update " + versioned(updated)
}

func (c *cluster) remove(t *testing.T, namespace, name string) string {
	t.Helper()
	noError(t, c.admin.CoreV1().ConfigMaps(namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
	return "delete " + namespace + "/" + name
}

func versioned(o metav1.Object) string {
	return o.GetNamespace() + "/" + o.GetName() + "@" + o.GetResourceVersion()
}

func versionsOf(list *corev1.ConfigMapList) []string {
	var all []string
	for i := range list.Items {
		all = append(all, versioned(&list.Items[i]))
	}
	return all
}

// stored returns the ConfigMaps that an administrator finds in the namespaces, sorted.
func (c *cluster) stored(t *testing.T, namespaces ...string) []string {
	t.Helper()
	var all []string
	for _, namespace := range namespaces {
		list, err := c.admin.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
		noError(t, err)
		all = append(all, versionsOf(list)...)
	}
	slices.Sort(all)
	return all
}
