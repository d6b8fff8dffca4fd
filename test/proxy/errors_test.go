package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"precast.dev/precast/internal/testenv"
)

func (c *cluster) testErrors(t *testing.T) {
	n := c.settledTenant(t, "a", "b", "c")
	inLast := func(c call) bool { return c.in(n.namespaces[2]) }
	broken := apierrors.NewInternalError(errors.New("injected"))
	for name, failure := range map[string]struct {
		matches func(call) bool
		with    *apierrors.StatusError
	}{
		"the first namespace fails": {func(c call) bool { return c.in(n.namespaces[0]) }, broken},
		"the last namespace fails":  {inLast, broken},
		"a review fails":            {func(c call) bool { return strings.HasSuffix(c.path, "reviews") }, broken},
		"the snapshot is compacted": {inLast, apierrors.NewResourceExpired("injected")},
	} {
		t.Run(name, func(t *testing.T) {
			r := n.rig(t)
			r.back.inject(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
				if failure.matches(callOf(req)) {
					refuse(w, failure.with)
					return
				}
				next.ServeHTTP(w, req)
			})
			list, err := r.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
			if apierrors.ReasonForError(err) != failure.with.Status().Reason {
				t.Errorf("got %q and the error %v, want %v", versionsOf(list), err, failure.with)
			}
		})
	}

	t.Run("a reply breaks off", func(t *testing.T) {
		r := n.rig(t)
		r.back.inject(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if !inLast(callOf(req)) {
				next.ServeHTTP(w, req)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"x"}}`)
		})
		if list, err := r.client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{}); err == nil {
			t.Errorf("got part of a list: %q", versionsOf(list))
		}
	})

	t.Run("protobuf only", func(t *testing.T) {
		if got := exchange(t, n.rig(t).connection(), http.MethodGet, allConfigMaps, runtime.ContentTypeProtobuf); got.code != http.StatusNotAcceptable {
			t.Errorf("got %v, want 406", got)
		}
	})

	t.Run("list without watch", func(t *testing.T) {
		r := c.tenant(t, "a", "b").rig(t)
		r.grant(t, r.namespaces[0])
		role := &rbacv1.Role{ObjectMeta: named("list"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list"}},
		}}
		_, err := c.admin.RbacV1().Roles(r.namespaces[1]).Create(t.Context(), role, metav1.CreateOptions{})
		noError(t, err)
		r.bind(t, r.namespaces[1], "list", rbacv1.RoleRef{Kind: "Role", Name: role.Name}, r.account())
		_, err = r.client.CoreV1().ConfigMaps("").Watch(t.Context(), metav1.ListOptions{ResourceVersion: r.list(t, metav1.ListOptions{}).ResourceVersion})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), r.namespaces[1]) {
			t.Errorf("got %v, want the 403 of %s", err, r.namespaces[1])
		}
	})
}

// Changing a CRD restarts its watch cache, which then has no history: a real 410 without waiting for compaction.
func (c *cluster) testExpiry(t *testing.T) {
	r := c.settledTenant(t, "a", "b").rig(t)
	kind := servedKind{schema.GroupVersionResource{Group: "expiry.example", Version: "v1", Resource: "widgets"}, "Widget"}
	definitions := apiextensions.NewForConfigOrDie(c.config).ApiextensionsV1().CustomResourceDefinitions()
	crd, err := definitions.Create(t.Context(), testenv.CRD(kind.resource.Group, kind.name, "v1"), metav1.CreateOptions{})
	noError(t, err)
	widgets := dynamic.NewForConfigOrDie(r.connection()).Resource(kind.resource)
	var cursor string
	await(t, func() error {
		list, err := widgets.List(t.Context(), metav1.ListOptions{})
		if err == nil {
			cursor = list.GetResourceVersion()
		}
		return err
	})

	r.createKind(t, kind, r.namespaces[0], "forgotten")
	_, err = definitions.Patch(t.Context(), crd.Name, types.MergePatchType, []byte(`{"spec":{"names":{"shortNames":["wdg"]}}}`), metav1.PatchOptions{})
	noError(t, err)
	await(t, func() error {
		stream, err := widgets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: cursor})
		if err != nil {
			return err
		}
		defer stream.Stop()
		if event := nextEvent(t, stream); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
			return fmt.Errorf("got %s %v, want an ERROR event with 410 Expired", event.Type, event.Object)
		}
		return nil
	})
}

func (c *cluster) testUnresponsiveClient(t *testing.T) {
	together(t, cases{
		"vanished": func(t *testing.T) {
			r := c.settledTenant(t, "a", "b").rig(t)
			r.watchWithoutReading(t, "")
			r.front.server.CloseClientConnections()
			r.awaitIdle(t)
		},
		"stalled, then gone": func(t *testing.T) {
			r := c.settledTenant(t, "a", "b").rig(t)
			leave := r.watchWithoutReading(t, "")
			r.flood(t)
			leave()
			r.awaitIdle(t)
		},
		"stalled beyond its timeout": func(t *testing.T) {
			r := c.settledTenant(t, "a", "b").rig(t)
			r.watchWithoutReading(t, "&timeoutSeconds=8")
			r.flood(t)
			r.awaitIdle(t)
		},
	})
}

const stalledWindow = 64 << 10

// watchWithoutReading opens a watch whose client takes in stalledWindow bytes and no more.
func (r *rig) watchWithoutReading(t *testing.T, query string) (leave func()) {
	t.Helper()
	transport := r.front.server.Client().Transport.(*http.Transport).Clone()
	transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: stalledWindow}
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.front.server.URL+allConfigMaps+"?watch=1"+query, nil)
	noError(t, err)
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := transport.RoundTrip(request)
	noError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	awaitThat(t, "the watch is running", func() bool { return int(r.back.openWatches.Load()) == len(r.namespaces) && r.goroutines() != "" })
	return cancel
}

func (r *rig) flood(t *testing.T) {
	t.Helper()
	for i := range 6 {
		r.updateSeed(t, r.namespaces[i%2], strings.Repeat(fmt.Sprint(i), stalledWindow))
	}
}

// goroutines returns the stacks in the proxy that requests to this rig have started.
func (r *rig) goroutines() string {
	var profile, own strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, `"tenant":"`+r.home+`"`) && strings.Contains(stack, "internal/shim/proxy.") {
			own.WriteString(stack + "\n")
		}
	}
	return own.String()
}

func (r *rig) awaitIdle(t *testing.T) {
	t.Helper()
	awaitThat(t, "the upstream watches end", func() bool { return r.back.openWatches.Load() == 0 })
	await(t, func() error {
		if stacks := r.goroutines(); stacks != "" {
			return fmt.Errorf("goroutines are left:\n%s", stacks)
		}
		return nil
	})
}
