package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// right is one verb on one resource. Without a namespace or a name, it is for all.
type right struct{ Verb, Group, Resource, Namespace, Name string }

func (r right) covers(used right) bool {
	if r.Namespace == "" {
		used.Namespace = ""
	}
	if r.Name == "" {
		used.Name = ""
	}
	return r == used
}

// rightsIn spells out the rules of the roles among the objects.
func rightsIn(objects []*unstructured.Unstructured) []right {
	GinkgoHelper()
	var rights []right
	for _, o := range objects {
		for _, rule := range convert[rbacv1.Role](o).Rules {
			names := rule.ResourceNames
			if names == nil {
				names = []string{""}
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						for _, verb := range rule.Verbs {
							rights = append(rights, right{verb, group, resource, o.GetNamespace(), name})
						}
					}
				}
			}
		}
	}
	return rights
}

// ledger notes the rights that successful requests have used.
type ledger struct {
	mutex sync.Mutex
	used  []right
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *ledger) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && response.StatusCode != http.StatusForbidden {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			l.used = append(l.used, rightsUsedBy(r, response.StatusCode)...)
		}
		return response, err
	})
}

func (l *ledger) unused(granted []right) []right {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(granted), func(r right) bool { return slices.ContainsFunc(l.used, r.covers) })
}

func rightsUsedBy(r *http.Request, status int) []right {
	target, ok := targetOf(r.URL.Path)
	if !ok {
		return nil
	}
	var used []right
	use := func(verb, resource string) {
		used = append(used, right{verb, target.Group, resource, target.Namespace, target.Name})
	}
	verb := map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	if query := r.URL.Query(); query.Has("watch") {
		verb = "watch"
		if query.Has("sendInitialEvents") { // An older server is asked for a list instead.
			use("list", target.Resource)
		}
	} else if verb == "get" && target.Name == "" {
		verb = "list"
	}
	use(verb, target.Resource)
	if status == http.StatusCreated {
		use("create", target.Resource)
		if role, isBinding := strings.CutSuffix(target.Resource, "bindings"); isBinding {
			use("bind", role+"s") // precast names a binding after its role.
		} else if target.Group == rbacv1.GroupName {
			use("escalate", target.Resource)
		}
	}
	return used
}

// targetOf reads /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NS/]RESOURCE[/NAME[/SUBRESOURCE]].
func targetOf(path string) (target right, ok bool) {
	parts := strings.Split(strings.Replace(path, "/api/", "/apis//", 1), "/")
	if len(parts) < 5 {
		return target, false
	}
	target.Group, parts = parts[2], parts[4:]
	if len(parts) > 2 && parts[0] == "namespaces" {
		target.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	target.Resource, target.Name = strings.TrimSuffix(parts[0]+"/"+parts[2], "/"), parts[1]
	return target, true
}
