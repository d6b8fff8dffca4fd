package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachItemIsReadOnce(t *testing.T) {
	for _, path := range []string{largeList, largeList + "?limit=5000", largeList + "?resourceVersion=3", largeWatch} {
		var mu sync.Mutex
		var served bytes.Buffer
		_, url := scripted(t, func(w http.ResponseWriter, r *http.Request) {
			servesLargeList(largeCount)(teeWriter{w, &mu, &served}, r)
		})
		if path == largeWatch {
			added, _ := initialEvents(t, url+path)
			expectLargeList(t, added)
		} else {
			expectLargeList(t, getList(t, url+path).Items)
		}
		mu.Lock()
		if count := strings.Count(served.String(), `"text"`); count != largeCount {
			t.Errorf("%s: the server sent %d items, want %d", path, count, largeCount)
		}
		mu.Unlock()
	}
}

type teeWriter struct {
	http.ResponseWriter
	mu   *sync.Mutex
	seen *bytes.Buffer
}

func (w teeWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	w.seen.Write(p)
	w.mu.Unlock()
	return w.ResponseWriter.Write(p)
}

func (w teeWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// A custom kind's list has its fields in alphabetical order.
func TestLargeListWithItsMetadataLast(t *testing.T) {
	_, url := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("continue"))
		to, token := largeCount, ""
		if r.FormValue("limit") == "1" {
			to, token = 1, "1"
		}
		var items []string
		for i := from; i < to; i++ {
			items = append(items, fmt.Sprintf(`{"data":{"text":"%300s"},"metadata":{"name":"%d"}}`, "", i))
		}
		fmt.Fprintf(w, `{"apiVersion":"v1","items":[%s],"kind":"ConfigMapList","metadata":{"continue":%q,"resourceVersion":"5"}}`, strings.Join(items, ","), token)
		if isWatch(r) {
			hold(w, r)
		}
	})
	list, want := getList(t, url+largeList), cursor{5}.encode(set{"a"})
	expectLargeList(t, list.Items)
	added, end := initialEvents(t, url+largeWatch)
	expectLargeList(t, added)
	if list.Kind != "ConfigMapList" || list.ResourceVersion != want || end.Object.ResourceVersion != want {
		t.Errorf("got a %s at %s and a bookmark at %s, want %s", list.Kind, list.ResourceVersion, end.Object.ResourceVersion, want)
	}
}

func TestListsWaitTheirTurn(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	p, url := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case isWatch(r):
			hold(w, r)
		case r.FormValue("labelSelector") == "endless":
			fmt.Fprint(w, `{"kind":"ConfigMapList","items":[`)
			for r.Context().Err() == nil {
				fmt.Fprintf(w, `{"data":"%65536s"},`, "")
			}
		default:
			if open.Add(1) > 1 {
				t.Error("two lists were read at once")
			}
			servesLargeList(largeCount)(beforeWrite{w, func() { open.Add(-1) }}, r)
		}
	})
	p.memory, p.pageBytes = newMemory(1, p.metrics.waiting), 2*ownBytes

	// None of these may keep its turn: watches that have begun, a client that stalls, and one that leaves.
	get(t, url+largeList+"?watch=1&sendInitialEvents=false&resourceVersionMatch=NotOlderThan", "Authorization", "Bearer tenant")
	initialEvents(t, url+strings.TrimSuffix(largeWatch, "&timeoutSeconds=1"))
	get(t, url+largeList+"?labelSelector=endless", "Authorization", "Bearer tenant")
	_, left := get(t, url+largeList+"?labelSelector=endless", "Authorization", "Bearer tenant")
	left.(io.Closer).Close()

	var lists sync.WaitGroup
	for range 8 {
		lists.Go(func() { t.Run("list", func(t *testing.T) { expectLargeList(t, getList(t, url+largeList).Items) }) })
	}
	lists.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := p.memory.spare.Acquire(ctx, spareBytes); err != nil {
		t.Errorf("borrowed memory was not returned: %v", err)
	}
}

type beforeWrite struct {
	http.ResponseWriter
	call func()
}

func (w beforeWrite) Write(p []byte) (int, error) {
	w.call()
	return w.ResponseWriter.Write(p)
}
