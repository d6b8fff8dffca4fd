package proxy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"precast.dev/precast/internal/shim/proxy"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/ordered"
)

func ownNamespaces(o *proxy.Options) {
	o.OwnNamespaces, o.Namespaces = true, append(slices.Clone(o.Namespaces), "default", "absent")
}

func (c *cluster) label(t *testing.T, namespace, team string) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"team":%q}}}`, team)
	_, err := c.admin.CoreV1().Namespaces().Patch(t.Context(), namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	noError(t, err)
}

func (c *cluster) testOwnNamespaces(t *testing.T) {
	r := c.settledTenant(t, "o", "o-b", "p").rig(t, ownNamespaces)
	c.label(t, r.namespaces[1], "shop")

	// Each reply must equal an administrator's for the same Namespaces, but for the list's own metadata and the age.
	only := "labelSelector=kubernetes.io/metadata.name+in+(" + strings.Join(r.namespaces, ",") + ")"
	const table, partial = "application/json;as=Table;v=v1;g=meta.k8s.io", "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"
	for _, ask := range []struct{ accept, own, admin string }{
		{"application/json", "", only},
		{"application/json", "labelSelector=team%3Dshop", only + ",team%3Dshop"},
		{"application/json", "fieldSelector=status.phase%3DActive,metadata.name!%3D" + r.namespaces[0], only + "&fieldSelector=metadata.name!%3D" + r.namespaces[0]},
		{"application/json", "fieldSelector=status.phase%3DTerminating", only + "&fieldSelector=status.phase%3DTerminating"},
		{"application/json", "fieldSelector=spec.x%3D1", "fieldSelector=spec.x%3D1"},
		{partial, "", only},
		{table, "", only},
		{table, "includeObject=Object", only + "&includeObject=Object"},
		{table, "includeObject=None", only + "&includeObject=None"},
	} {
		got := exchange(t, r.connection(), http.MethodGet, "/api/v1/namespaces?"+ask.own, ask.accept)
		want := exchange(t, c.config, http.MethodGet, "/api/v1/namespaces?"+ask.admin, ask.accept)
		if got.code != want.code || content(t, got) != content(t, want) {
			t.Errorf("%v:\n got %v\nwant %v", ask, got, want)
		}
	}

	args := []string{"--kubeconfig", testenv.Kubeconfig(t, r.connection()), "--cache-dir", t.TempDir(), "get", "ns", "--chunk-size=2", "--no-headers"}
	out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "kubectl"), args...).CombinedOutput()
	var names []string
	for line := range strings.Lines(string(out)) {
		names = append(names, strings.Fields(line)[0])
	}
	noError(t, errors.Join(err, difference(names, r.namespaces)))

	namespaces := r.client.CoreV1().Namespaces()
	first, err := namespaces.List(t.Context(), metav1.ListOptions{Limit: 1})
	noError(t, err)
	c.label(t, r.namespaces[2], "late")
	if _, err := namespaces.List(t.Context(), metav1.ListOptions{Continue: first.Continue}); len(first.Items) != 1 || !apierrors.IsResourceExpired(err) {
		t.Errorf("after a page of %d and a change came %v, want 410", len(first.Items), err)
	}
	stream, err := namespaces.Watch(t.Context(), metav1.ListOptions{ResourceVersion: first.ResourceVersion})
	noError(t, err)
	defer stream.Stop()
	expectExpired(t, stream)

	// Python's client resumes from the last object that it read.
	watchFrom := func(version string) (versions []string) {
		events, err := namespaces.Watch(t.Context(), metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(1))})
		noError(t, err)
		for e := range events.ResultChan() {
			if n, isNamespace := e.Object.(*corev1.Namespace); isNamespace {
				versions = append(versions, n.ResourceVersion)
			} else {
				versions = append(versions, string(apierrors.ReasonForError(apierrors.FromObject(e.Object))))
			}
		}
		return versions
	}
	initial := watchFrom("")
	last := initial[len(initial)-1]
	if got := watchFrom(last); len(got) > 0 {
		t.Errorf("a watch from the last Namespace gave %v, although nothing changed", got)
	}
	c.label(t, r.namespaces[0], "missed")
	if got := watchFrom(last); !slices.Equal(got, []string{"Expired"}) {
		t.Errorf("a watch from before a change gave %v, want 410", got)
	}

	if _, err := namespaces.Get(t.Context(), "default", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a get of a foreign Namespace gave %v, want 403", err)
	}
	if _, err := r.rig(t).client.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a list without the option gave %v, want 403", err)
	}
	if n := r.back.calls.count(func(c call) bool { return c.token == r.proxyToken }); n > 0 {
		t.Errorf("%d requests had the proxy's token", n)
	}
}

// content returns a reply without the list's metadata and the rows' ages.
func content(t *testing.T, r reply) string {
	t.Helper()
	var list map[string]any
	noError(t, json.Unmarshal([]byte(r.body), &list))
	delete(list, "metadata")
	rows, _ := list["rows"].([]any)
	for _, row := range rows {
		row.(map[string]any)["cells"].([]any)[2] = nil
	}
	text, err := json.Marshal(list)
	noError(t, err)
	return string(text)
}

func (c *cluster) testNamespaceInformers(t *testing.T) {
	inBothModes(t, func(t *testing.T, streaming bool) {
		r := c.tenant(t, "a", "b").rig(t, ownNamespaces, recheckOften)
		a, b := r.namespaces[0], r.namespaces[1]
		r.grant(t, a)
		resource := corev1.SchemeGroupVersion.WithResource("namespaces")
		informers := []*observer{
			observe(t, r.client.CoreV1().Namespaces(), &corev1.Namespace{}, streaming, 0),
			observe(t, metadata.NewForConfigOrDie(r.connection()).Resource(resource), &metav1.PartialObjectMetadata{}, streaming, 0),
		}
		expect := func(names ...string) {
			var want []string
			for _, name := range names {
				stored, err := c.admin.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
				noError(t, err)
				want = append(want, versioned(stored))
			}
			for _, informer := range informers {
				informer.awaitCache(t, want)
			}
		}
		awaitWatches := func(count int) {
			awaitThat(t, "the informers watch", func() bool { return r.front.calls.count(call.watches) >= count })
		}
		expect(a)
		awaitWatches(2)
		r.grant(t, b)
		expect(a, b)
		c.label(t, b, "shop")
		expect(a, b)
		r.revoke(t, a)
		expect(b)

		lists, watches := r.front.calls.count(call.lists), r.front.calls.count(call.watches)
		r.replaceReplica(t)
		awaitWatches(watches + 2)
		if now := r.front.calls.count(call.lists); now != lists {
			t.Errorf("a clean end cost %d lists", now-lists)
		}
	})
}

func (c *cluster) testCanI(t *testing.T) {
	n := c.tenant(t, "a", "b")
	for i, verbs := range [][]string{{"list", "watch"}, {"list"}} {
		role := &rbacv1.Role{ObjectMeta: named("read"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: verbs},
			{APIGroups: []string{"", "apps"}, Resources: []string{"deployments", "namespaces", "nodes"}, Verbs: []string{"get", "list", "watch"}},
			{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list"}, ResourceNames: []string{"one"}},
		}}
		_, err := c.admin.RbacV1().Roles(n.namespaces[i]).Create(t.Context(), role, metav1.CreateOptions{})
		noError(t, err)
		n.bind(t, n.namespaces[i], "read", rbacv1.RoleRef{Kind: "Role", Name: role.Name}, n.account())
	}
	type question = authorizationv1.ResourceAttributes
	can := func(r *rig, encoding string, asked question) bool {
		config := r.connection()
		config.ContentType, config.AcceptContentTypes = encoding, encoding
		var answer authorizationv1.SelfSubjectAccessReview
		var answeredIn string
		noError(t, kubernetes.NewForConfigOrDie(config).AuthorizationV1().RESTClient().Post().Resource("selfsubjectaccessreviews").
			Body(&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &asked}}).
			Do(t.Context()).ContentType(&answeredIn).Into(&answer))
		if answeredIn != encoding || *answer.Spec.ResourceAttributes != asked {
			t.Errorf("%+v in %s was answered in %s with %v", asked, encoding, answeredIn, answer)
		}
		return answer.Status.Allowed
	}
	r := n.rig(t, ownNamespaces)
	for name, c := range ordered.ByKey(map[string]struct {
		question
		want bool
	}{
		"a merged list":            {question{Verb: "list", Resource: "configmaps"}, true},
		"a watch that one refuses": {question{Verb: "watch", Resource: "configmaps"}, false},
		"a merged watch":           {question{Verb: "watch", Group: "apps", Version: "*", Resource: "deployments"}, true},
		"a kind allowed nowhere":   {question{Verb: "list", Resource: "secrets"}, false},
		"one name":                 {question{Verb: "list", Resource: "secrets", Name: "one"}, true},
		"Namespaces":               {question{Verb: "list", Resource: "namespaces", Namespace: "default"}, true},
		"a foreign Namespace":      {question{Verb: "watch", Resource: "namespaces", Name: "default"}, false},
		"a cluster-scoped kind":    {question{Verb: "list", Resource: "nodes"}, false},
		"a foreign namespace":      {question{Verb: "list", Resource: "configmaps", Namespace: "default"}, false},
		"an own namespace":         {question{Verb: "list", Resource: "configmaps", Namespace: n.namespaces[0]}, true},
		"another verb":             {question{Verb: "deletecollection", Resource: "configmaps"}, false},
		"an unknown group":         {question{Verb: "list", Group: "absent.example", Resource: "things"}, false},
		"everything":               {question{Verb: "list", Group: "*", Resource: "*"}, false},
	}) {
		for _, encoding := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
			if got := can(r, encoding, c.question); got != c.want {
				t.Errorf("%s, in %s: got %t", name, encoding, got)
			}
		}
	}
	if can(n.rig(t), runtime.ContentTypeJSON, question{Verb: "list", Resource: "configmaps"}) {
		t.Error("a review was changed without the option")
	}
}

func (c *cluster) testFutureVersion(t *testing.T) {
	r := c.settledTenant(t, "a", "b").rig(t, ownNamespaces)
	const future = "999999999"
	current := r.list(t, metav1.ListOptions{})
	if got := r.list(t, metav1.ListOptions{ResourceVersion: current.Items[0].ResourceVersion}); len(got.Items) != 2 {
		t.Errorf("a list from a past version gave %q", versionsOf(got))
	}
	all := cases{}
	for _, path := range []string{
		allConfigMaps + "?resourceVersion=" + future,
		allConfigMaps + "?resourceVersionMatch=NotOlderThan&limit=1&resourceVersion=" + future,
		allConfigMaps + "?resourceVersionMatch=Exact&resourceVersion=" + future,
		allConfigMaps + "?resourceVersion=" + current.ResourceVersion + future,
		allConfigMaps + "?watch=1&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan&resourceVersion=" + future,
		"/api/v1/namespaces?resourceVersion=" + future,
	} {
		all[path] = func(t *testing.T) {
			got := exchange(t, r.connection(), http.MethodGet, path, "application/json")
			if got.code != http.StatusGatewayTimeout || !strings.Contains(got.body, string(metav1.CauseTypeResourceVersionTooLarge)) {
				t.Errorf("got %v, want the server's 504", got)
			}
		}
	}
	together(t, all)
}
