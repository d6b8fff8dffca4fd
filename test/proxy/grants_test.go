package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/shim/proxy"
)

// accessChange is a grant or a revocation. Namespaces are given by their index among three.
type accessChange struct{ before, after []int }

func (c *cluster) testGrants(t *testing.T) {
	all := cases{"by group and twice": c.testOverlappingBindings}
	for name, change := range map[string]accessChange{
		"grant":              {[]int{0, 1}, []int{0, 1, 2}},
		"revocation":         {[]int{0, 1}, []int{0}},
		"exchange":           {[]int{0, 1}, []int{0, 2}},
		"from the empty set": {nil, []int{1}},
		"to the empty set":   {[]int{0, 1}, nil},
	} {
		all[name] = func(t *testing.T) { c.checkAccessChange(t, change) }
	}
	together(t, all)
}

// checkAccessChange makes the change while clients are at every stage of reading.
func (c *cluster) checkAccessChange(t *testing.T, change accessChange) {
	t.Helper()
	n := c.tenant(t, "a", "b", "c")
	for _, namespace := range n.namespaces {
		n.create(t, namespace, "seed")
	}
	before, after := n.pick(change.before), n.pick(change.after)
	n.moveAccess(t, nil, before)

	// Only the first proxy rechecks in time to matter: the others must notice from the request.
	watching, away, listing, paging := n.rig(t, recheckOften), n.rig(t), n.rig(t), n.rig(t)
	reconnect := away.disconnectResumes()
	informers := map[string]*observer{}
	for _, streaming := range []bool{true, false} {
		informers[fmt.Sprint("during a watch, streaming ", streaming)] = observeConfigMaps(t, watching.client, streaming)
		informers[fmt.Sprint("while disconnected, streaming ", streaming)] = observe(t, away.client.CoreV1().ConfigMaps(""), &corev1.ConfigMap{}, streaming, 1)
	}
	for _, informer := range informers {
		noError(t, difference(informer.cached(), n.stored(t, before...)))
	}
	awaitThat(t, "both informers are disconnected", func() bool { return away.front.calls.count(call.resumes) >= 2 })
	list, page := listing.list(t, metav1.ListOptions{}), paging.list(t, metav1.ListOptions{Limit: 1})

	n.moveAccess(t, before, after)
	reconnect()

	t.Run("between list and watch", func(t *testing.T) {
		expectExpired(t, listing.watch(t, metav1.ListOptions{ResourceVersion: list.ResourceVersion}))
	})
	if len(before) > 0 {
		t.Run("between pages", func(t *testing.T) {
			// Lists reuse a review for a few seconds.
			awaitThat(t, "the token is refused with 410 Expired", func() bool {
				next, err := paging.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{Limit: 1, Continue: page.Continue})
				if err == nil && !slices.Contains(after, next.Items[0].Namespace) {
					t.Fatalf("got %q from a revoked namespace", versionsOf(next))
				}
				return apierrors.IsResourceExpired(err)
			})
		})
	}
	for name, informer := range informers {
		t.Run(name, func(t *testing.T) { informer.awaitCache(t, n.stored(t, after...)) })
	}
}

func (n *tenant) pick(indexes []int) []string {
	var picked []string
	for _, i := range indexes {
		picked = append(picked, n.namespaces[i])
	}
	return picked
}

func (n *tenant) moveAccess(t *testing.T, from, to []string) {
	t.Helper()
	for _, namespace := range n.namespaces {
		switch had, has := slices.Contains(from, namespace), slices.Contains(to, namespace); {
		case has && !had:
			n.grant(t, namespace)
		case had && !has:
			n.revoke(t, namespace)
		}
	}
}

// disconnectResumes keeps resumed watches from the proxy until reconnect is called.
func (r *rig) disconnectResumes() (reconnect func()) {
	gate := make(chan struct{})
	r.front.inject(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if callOf(req).resumes() {
			select {
			case <-gate:
			case <-req.Context().Done():
			}
		}
		next.ServeHTTP(w, req)
	})
	return func() { close(gate) }
}

func (c *cluster) testOverlappingBindings(t *testing.T) {
	r := c.tenant(t, "a").rig(t, recheckOften)
	namespace := r.namespaces[0]
	r.create(t, namespace, "seed")
	r.grant(t, namespace)
	r.bind(t, namespace, "group", everything, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + r.home})
	noError(t, difference(versionsOf(r.list(t, metav1.ListOptions{})), r.stored(t, namespace)))

	informer := observeConfigMaps(t, r.client, true)
	r.unbind(t, namespace, r.home)
	reviews := func(c call) bool { return strings.HasSuffix(c.path, "reviews") }
	goal := r.back.calls.count(reviews) + 3
	awaitThat(t, "the proxy has rechecked", func() bool { return r.back.calls.count(reviews) >= goal })
	r.create(t, namespace, "later")
	informer.awaitCache(t, r.stored(t, namespace))
	if lists := r.front.calls.count(call.streams); lists != 1 {
		t.Errorf("the informer listed %d times although the group kept its access", lists)
	}

	r.unbind(t, namespace, "group")
	informer.awaitCache(t, nil)
}

func (c *cluster) testNamespaceSelector(t *testing.T) {
	n := c.settledTenant(t, "a", "b", "forbidden")
	a, b, forbidden := n.namespaces[0], n.namespaces[1], n.namespaces[2]
	n.revoke(t, forbidden)
	label := func(namespace, team string) {
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{"team":%q}}}`, team)
		_, err := c.admin.CoreV1().Namespaces().Patch(t.Context(), namespace, types.MergePatchType, patch, metav1.PatchOptions{})
		noError(t, err)
	}
	label(a, n.home)
	label(forbidden, n.home)
	r := n.rig(t, recheckOften, func(o *proxy.Options) { o.Namespaces, o.NamespaceSelector = nil, "team="+n.home })

	informer := observeConfigMaps(t, r.client, true)
	noError(t, difference(informer.cached(), n.stored(t, a)))
	label(b, n.home)
	informer.awaitCache(t, n.stored(t, a, b))
	label(a, "other")
	informer.awaitCache(t, n.stored(t, b))

	for _, c := range r.back.calls.all() {
		if c.token == n.proxyToken && c.path != "/api/v1/namespaces" {
			t.Errorf("the proxy used its own token for %s", c.path)
		}
	}
}
