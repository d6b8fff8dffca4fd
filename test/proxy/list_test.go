package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

func (c *cluster) testSnapshot(t *testing.T) {
	all := cases{}
	for _, limit := range []int64{0, 1, 2, 500} {
		all[fmt.Sprint("limit ", limit)] = func(t *testing.T) { c.checkSnapshot(t, limit) }
	}
	together(t, all)
}

func (c *cluster) checkSnapshot(t *testing.T, limit int64) {
	t.Helper()
	// The server sorts by "namespace/name", which puts o-b before o.
	r := c.settledTenant(t, "o", "o-b", "p", "q").rig(t)
	r.remove(t, r.namespaces[2], "seed")
	r.create(t, r.namespaces[0], "second")
	r.create(t, r.namespaces[1], "second")
	r.create(t, r.namespaces[1], "third")
	r.back.inject(r.writeBeforeEachRead(t))

	var got []string
	for options := (metav1.ListOptions{Limit: limit}); ; {
		page := r.list(t, options)
		if limit > 0 && int64(len(page.Items)) > limit || page.RemainingItemCount != nil {
			t.Errorf("a page has %d items and the remainingItemCount %v", len(page.Items), page.RemainingItemCount)
		}
		got = append(got, versionsOf(page)...)
		if options.Continue = page.Continue; page.Continue == "" {
			break
		}
		r.replaceReplica(t)
	}

	exact := metav1.ListOptions{ResourceVersion: r.snapshotVersion(t), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	want, err := c.admin.CoreV1().ConfigMaps("").List(t.Context(), exact)
	noError(t, err)
	want.Items = slices.DeleteFunc(want.Items, func(m corev1.ConfigMap) bool { return !slices.Contains(r.namespaces, m.Namespace) })
	noError(t, difference(got, versionsOf(want)))
	if slices.Equal(got, r.stored(t, r.namespaces...)) {
		t.Error("no write fell between the snapshot and the last read")
	}
}

func (c *cluster) testPaging(t *testing.T) {
	r := c.settledTenant(t, "a", "b", "c", "d", "e", "f", "g").rig(t)
	for i := range 12 {
		r.create(t, r.namespaces[1+i%2*3], fmt.Sprint("more-", i))
	}
	want := r.stored(t, r.namespaces...)
	for _, limit := range []int{3, 8, 13, 20} {
		var got []string
		for options := (metav1.ListOptions{Limit: int64(limit)}); options.Continue != "" || got == nil; {
			page := r.list(t, options)
			if len(page.Items) != min(limit, len(want)-len(got)) {
				t.Errorf("limit %d: after %d items came a page of %d", limit, len(got), len(page.Items))
			}
			got, options.Continue = append(got, versionsOf(page)...), page.Continue
		}
		slices.Sort(got)
		noError(t, difference(got, want))
	}
}

// writeBeforeEachRead changes a namespace just before the proxy reads it.
func (r *rig) writeBeforeEachRead(t *testing.T) fault {
	t.Helper()
	var writes atomic.Int64
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if i := slices.IndexFunc(r.namespaces, callOf(req).in); i >= 0 && i != 2 {
			patch := fmt.Appendf(nil, `{"data":{"value":"%d"}}`, writes.Add(1))
			_, err := r.admin.CoreV1().ConfigMaps(r.namespaces[i]).Patch(req.Context(), "seed", types.MergePatchType, patch, metav1.PatchOptions{})
			if err != nil && req.Context().Err() == nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(w, req)
	}
}

// snapshotVersion returns the one version at which the proxy read.
func (r *rig) snapshotVersion(t *testing.T) string {
	t.Helper()
	var versions []string
	for _, c := range r.back.calls.all() {
		if c.query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact) {
			versions = append(versions, c.query.Get("resourceVersion"))
		}
	}
	if versions = slices.Compact(versions); len(versions) != 1 {
		t.Fatalf("the proxy read at the versions %q, want one", versions)
	}
	return versions[0]
}

func (c *cluster) testStreamingList(t *testing.T) {
	r := c.settledTenant(t, "a", "b", "c").rig(t)
	slow := func(c call) bool { return c.in(r.namespaces[1]) }
	release := r.back.hold(slow)
	go func() {
		for r.back.calls.count(slow) == 0 && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond) //nolint:forbidigo // It polls.
		}
		time.Sleep(3 * r.options.BookmarkInterval) //nolint:forbidigo // The fault is a list that outlasts the interval.
		release()
	}()
	stream := r.watch(t, metav1.ListOptions{
		SendInitialEvents:    new(true),
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		AllowWatchBookmarks:  true,
	})

	var initial []string
	event := nextEvent(t, stream)
	for ; event.Type == watch.Added; event = nextEvent(t, stream) {
		initial = append(initial, versioned(event.Object.(metav1.Object)))
	}
	if !endsInitialEvents(event) {
		t.Fatalf("after %q came %s %v, want the end bookmark", initial, event.Type, event.Object)
	}
	noError(t, difference(initial, r.stored(t, r.namespaces...)))

	var written, later []string
	for _, namespace := range r.namespaces {
		written = append(written, strings.TrimPrefix(r.create(t, namespace, "later"), "add "))
	}
	for bookmarks := 0; bookmarks < 2 || len(later) < len(written); {
		switch event := nextEvent(t, stream); {
		case event.Type == watch.Added:
			later = append(later, versioned(event.Object.(metav1.Object)))
		case event.Type == watch.Bookmark && !endsInitialEvents(event):
			bookmarks++
		default:
			t.Fatalf("after the end bookmark came %s %v", event.Type, event.Object)
		}
	}
	slices.Sort(later)
	noError(t, difference(later, written))
}

func endsInitialEvents(event watch.Event) bool {
	return event.Type == watch.Bookmark && event.Object.(metav1.Object).GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}
