package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// The large list is beyond a page's budget, and its first object beyond the first buffer.
const (
	largeCount = 1200
	largeList  = "/api/v1/configmaps"
	largeWatch = largeList + "?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&timeoutSeconds=1"
)

// servesLargeList answers in pages, and with 410 for those that start at or after compactedAt.
func servesLargeList(compactedAt int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if isWatch(r) {
			hold(w, r)
			return
		}
		from, _ := strconv.Atoi(r.FormValue("continue"))
		if from >= compactedAt {
			http.Error(w, "compacted", http.StatusGone)
			return
		}
		list, to := corev1.ConfigMapList{}, largeCount
		list.Kind, list.APIVersion, list.ResourceVersion = "ConfigMapList", "v1", "5"
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		if limit = min(cmp.Or(limit, largeCount), largeCount/4); from+limit < to {
			to, list.Continue = from+limit, strconv.Itoa(from+limit)
		}
		for i := from; i < to; i++ {
			size := 1000
			if i == 0 {
				size = 3 * readBytes
			}
			list.Items = append(list.Items, corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}, Data: map[string]string{"text": strings.Repeat("x", size)},
			})
		}
		_, _ = w.Write(marshal(list))
	}
}

func expectLargeList(t *testing.T, items []corev1.ConfigMap) {
	t.Helper()
	if len(items) != largeCount {
		t.Fatalf("got %d items, want %d", len(items), largeCount)
	}
	for i, item := range items {
		if item.Name != strconv.Itoa(i) {
			t.Fatalf("item %d is named %s", i, item.Name)
		}
	}
}

func getList(t *testing.T, url string) (list corev1.ConfigMapList) {
	t.Helper()
	code, body := get(t, url, "Authorization", "Bearer tenant")
	if err := json.NewDecoder(body).Decode(&list); err != nil || code != http.StatusOK {
		t.Fatalf("got status %d, %v", code, err)
	}
	return list
}

type configMapEvent struct {
	Type   watch.EventType
	Object corev1.ConfigMap
}

// initialEvents returns the objects that a streaming list adds, and the event after them.
func initialEvents(t *testing.T, url string) ([]corev1.ConfigMap, configMapEvent) {
	t.Helper()
	_, body := get(t, url, "Authorization", "Bearer tenant")
	var added []corev1.ConfigMap
	for events := json.NewDecoder(body); ; {
		var e configMapEvent
		if err := events.Decode(&e); err != nil {
			t.Fatal(err)
		}
		if e.Type != watch.Added {
			return added, e
		}
		added = append(added, e.Object)
	}
}

func TestListsLargerThanMemory(t *testing.T) {
	_, url := scripted(t, servesLargeList(largeCount))
	t.Run("without a limit it comes in one reply", func(t *testing.T) {
		list := getList(t, url+largeList)
		expectLargeList(t, list.Items)
		if list.Continue != "" {
			t.Errorf("got the continue token %s", list.Continue)
		}
	})
	t.Run("pages are as long as their limit", func(t *testing.T) {
		var items []corev1.ConfigMap
		var sizes []int
		for token := ""; token != "" || items == nil; {
			page := getList(t, fmt.Sprint(url, largeList, "?limit=500&continue=", token))
			items, sizes, token = append(items, page.Items...), append(sizes, len(page.Items)), page.Continue
		}
		expectLargeList(t, items)
		if !slices.Equal(sizes, []int{500, 500, 200}) {
			t.Errorf("got pages of %v items", sizes)
		}
	})
	t.Run("a streaming list ends after the last page", func(t *testing.T) {
		added, next := initialEvents(t, url+largeWatch)
		expectLargeList(t, added)
		if next.Object.Annotations[metav1.InitialEventsAnnotationKey] != "true" {
			t.Errorf("got %+v, want the end bookmark", next)
		}
	})
}

func TestFailureInALaterPageIsNoShortList(t *testing.T) {
	_, url := scripted(t, servesLargeList(largeCount/2))
	_, body := get(t, url+largeList, "Authorization", "Bearer tenant")
	if got, err := io.ReadAll(body); err == nil || json.Valid(got) {
		t.Errorf("a reply of %d bytes ended with %v, want it to break off", len(got), err)
	}
	if added, next := initialEvents(t, url+largeWatch); next.Type != watch.Error {
		t.Errorf("after %d objects came %+v, want an error", len(added), next)
	}
}
