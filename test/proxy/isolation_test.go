package proxy_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/proxy"
	"precast.dev/precast/internal/testenv/ordered"
)

const allConfigMaps = "/api/v1/configmaps"

func (c *cluster) testIsolation(t *testing.T) {
	own, other := c.settledTenant(t, "a", "b"), c.settledTenant(t, "a", "b")
	r := own.rig(t, func(o *proxy.Options) { o.Namespaces = slices.Concat(own.namespaces, other.namespaces) })
	theirs := other.rig(t)
	ownPage, theirPage := r.list(t, metav1.ListOptions{Limit: 1}), theirs.list(t, metav1.ListOptions{Limit: 1})
	for _, namespace := range other.namespaces {
		c.create(t, namespace, "private")
	}
	serverPage, err := c.admin.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{Limit: 1, FieldSelector: "metadata.name=private"})
	noError(t, err)
	edited := func(replacement string) url.Values {
		return url.Values{"continue": {editToken(t, ownPage.Continue, `"index":1`, replacement)}}
	}

	all := cases{}
	for name, c := range map[string]struct {
		query url.Values
		own   int
	}{
		"no selector":          {url.Values{}, 2},
		"their namespace":      {url.Values{"fieldSelector": {"metadata.namespace=" + other.namespaces[0]}}, 0},
		"not this namespace":   {url.Values{"fieldSelector": {"metadata.namespace!=" + own.namespaces[0]}}, 1},
		"their name":           {url.Values{"fieldSelector": {"metadata.name=private"}}, 0},
		"absent label":         {url.Values{"labelSelector": {"!absent"}}, 2},
		"watch from the start": {watchQuery("0"), 2},
		"their cursor":         {watchQuery(theirPage.ResourceVersion), 0},
		"edited cursor":        {watchQuery(ownPage.ResourceVersion + ".1.1.1.1"), 0},
		"truncated cursor":     {watchQuery(ownPage.ResourceVersion[:len(ownPage.ResourceVersion)/2]), 0},
		"their token":          {url.Values{"continue": {theirPage.Continue}}, 0},
		"token past the set":   {edited(`"index":2`), 0},
		"token before the set": {edited(`"index":-1`), 0},
		"token holding theirs": {edited(`"index":1,"continue":"` + serverPage.Continue + `"`), 0},
		"the server's token":   {url.Values{"continue": {serverPage.Continue}}, 0},
	} {
		all[name] = func(t *testing.T) {
			got := exchange(t, r.connection(), http.MethodGet, allConfigMaps+"?"+c.query.Encode(), "application/json")
			if strings.Contains(got.body, `"namespace":"`+other.home) || strings.Count(got.body, `"namespace":"`+own.home) != c.own {
				t.Errorf("want %d of the caller's objects and no others, got %v", c.own, got)
			}
		}
	}
	together(t, all)

	for _, c := range r.back.calls.all() {
		if c.token != own.token {
			t.Errorf("%s was requested without the caller's token", c.path)
		}
	}
}

func watchQuery(version string) url.Values {
	return url.Values{"watch": {"1"}, "timeoutSeconds": {"3"}, "resourceVersion": {version}}
}

// editToken replaces text in the JSON that a continue token holds.
func editToken(t *testing.T, token, old, replacement string) string {
	t.Helper()
	prefix, encoded, _ := strings.Cut(token, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || !strings.Contains(string(decoded), old) {
		t.Fatalf("the continue token %q does not hold %s", token, old)
	}
	return prefix + "." + base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(decoded), old, replacement, 1)))
}

func (c *cluster) testCredentials(t *testing.T) {
	n := c.settledTenant(t, "a", "b")
	for name, change := range ordered.ByKey(map[string]func(*proxy.Options){
		"the proxy's token is not lent":       func(*proxy.Options) {},
		"the proxy's certificate is not lent": func(o *proxy.Options) { o.Upstream = c.config },
	}) {
		t.Run(name, func(t *testing.T) {
			anonymous := n.rig(t, change).front.connection("")
			for _, path := range []string{
				allConfigMaps, allConfigMaps + "?watch=1&timeoutSeconds=1", "/api/v1/namespaces/" + n.namespaces[0] + "/configmaps", "/api/v1/namespaces",
			} {
				want := exchange(t, rest.AnonymousClientConfig(c.config), http.MethodGet, path, "application/json")
				if got := exchange(t, anonymous, http.MethodGet, path, "application/json"); got != want || got.code == http.StatusOK {
					t.Errorf("%s:\n got %v\nwant %v", path, got, want)
				}
			}
		})
	}

	t.Run("impersonation decides the namespaces", func(t *testing.T) {
		n.revoke(t, n.namespaces[0])
		config := n.rig(t).front.connection(c.proxyToken)
		config.Impersonate.UserName = n.user()
		list, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
		noError(t, err)
		noError(t, difference(versionsOf(list), n.stored(t, n.namespaces[1])))
	})
}
