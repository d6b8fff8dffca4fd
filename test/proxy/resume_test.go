package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func (c *cluster) testCleanResume(t *testing.T) {
	inBothModes(t, func(t *testing.T, streaming bool) {
		r := c.settledTenant(t, "a", "b", "c").rig(t)
		informer := observe(t, r.client.CoreV1().ConfigMaps(""), &corev1.ConfigMap{}, streaming, 1)
		want := informer.reports.all()

		round := 0
		writeThroughResumes := func(resumes int) {
			goal := r.front.calls.count(call.resumes) + resumes
			awaitThat(t, "the informer resumes", func() bool {
				round++
				namespace, name := r.namespaces[round%3], fmt.Sprint("round-", round)
				want = append(want, r.create(t, namespace, name), r.updateSeed(t, r.namespaces[(round+1)%3], name), r.remove(t, namespace, name))
				return r.front.calls.count(call.resumes) >= goal
			})
		}
		writeThroughResumes(2)
		r.replaceReplica(t)
		writeThroughResumes(3)

		// Order holds within a namespace only.
		for _, namespace := range r.namespaces {
			elsewhere := func(report string) bool { return !strings.Contains(report, " "+namespace+"/") }
			await(t, func() error {
				return difference(slices.DeleteFunc(informer.reports.all(), elsewhere), slices.DeleteFunc(slices.Clone(want), elsewhere))
			})
		}
		r.expectOneList(t, streaming)
	})
}

func (r *rig) expectOneList(t *testing.T, streaming bool) {
	t.Helper()
	if lists, streamed := r.front.calls.count(call.lists), r.front.calls.count(call.streams); lists != 1 || (streamed == 1) != streaming {
		t.Errorf("the informer listed %d times, %d of them streamed; want once, with streaming %v", lists, streamed, streaming)
	}
}

func (c *cluster) testCut(t *testing.T) {
	inBothModes(t, func(t *testing.T, streaming bool) {
		r := c.settledTenant(t, "slow", "fast").rig(t)
		for _, informer := range r.cutAfterEachEvent(t, streaming) {
			informer.awaitCache(t, r.stored(t, r.namespaces...))
		}
	})

	// The same cuts must harm a proxy that trusts the version of the last event.
	t.Run("control", func(t *testing.T) {
		r := c.settledTenant(t, "slow", "fast").rig(t)
		r.front.inject(r.resumeFromPlainVersions(t))
		if informer := r.cutAfterEachEvent(t, false)[0]; !informer.has(r.namespaces[0] + "/doomed") {
			t.Errorf("no deletion was lost, so these cuts prove nothing: %q", informer.cached())
		}
	})
}

// cutAfterEachEvent makes six writes, of which the older three arrive last, and cuts informer i off
// after i+1 of them. It returns when all informers have seen a later write in each namespace.
func (r *rig) cutAfterEachEvent(t *testing.T, streaming bool) []*observer {
	t.Helper()
	const writes = 6
	for _, namespace := range r.namespaces {
		r.create(t, namespace, "doomed")
	}
	release := r.back.hold(func(c call) bool { return c.watches() && c.in(r.namespaces[0]) })
	var informers []*observer
	var cutters []*cutter
	for i := range int32(writes) {
		cut, config := &cutter{after: i + 1}, r.connection()
		config.Wrap(cut.wrap)
		informers = append(informers, observeConfigMaps(t, kubernetes.NewForConfigOrDie(config), streaming))
		cut.armed.Store(true)
		cutters = append(cutters, cut)
	}
	awaitEvents := func(count int32) {
		for _, cut := range cutters {
			awaitThat(t, "the events arrive", func() bool { return cut.passed.Load() >= min(count, cut.after) })
		}
	}

	for _, namespace := range r.namespaces {
		r.remove(t, namespace, "doomed")
		r.updateSeed(t, namespace, "changed")
		r.create(t, namespace, "new")
	}
	awaitEvents(writes / 2)
	release()
	awaitEvents(writes)

	for _, namespace := range r.namespaces {
		r.create(t, namespace, "last")
		for _, informer := range informers {
			awaitThat(t, "the informer recovers", func() bool { return informer.has(namespace + "/last") })
		}
	}
	return informers
}

// cutter breaks a client's connection once, right after a given number of events.
type cutter struct {
	next   http.RoundTripper
	after  int32
	armed  atomic.Bool
	passed atomic.Int32
}

func (c *cutter) wrap(next http.RoundTripper) http.RoundTripper {
	c.next = next
	return c
}

func (c *cutter) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(r)
	if err != nil || !callOf(r).watches() {
		return response, err
	}
	reader, writer := io.Pipe()
	body := response.Body
	response.Body = reader
	go func() {
		defer body.Close()
		defer writer.CloseWithError(io.ErrUnexpectedEOF)
		for line := range linesOf(body) {
			counts := c.armed.Load() && !bytes.Contains(line, []byte(`"BOOKMARK"`))
			if _, err := writer.Write(line); err != nil || counts && c.passed.Add(1) == c.after {
				return
			}
		}
	}()
	return response, nil
}

func linesOf(r io.Reader) func(func([]byte) bool) {
	return func(yield func([]byte) bool) {
		for lines := bufio.NewReader(r); ; {
			if line, err := lines.ReadBytes('\n'); err != nil || !yield(line) {
				return
			}
		}
	}
}

// resumeFromPlainVersions serves a watch from a number by watching each namespace from that number.
func (r *rig) resumeFromPlainVersions(t *testing.T) fault {
	t.Helper()
	direct := r.admin.CoreV1().RESTClient()
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		version := req.URL.Query().Get("resourceVersion")
		if _, err := strconv.Atoi(version); err != nil || !callOf(req).watches() {
			next.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		var writing sync.Mutex
		copyEvents := func(request *rest.Request) {
			body, err := request.SetHeader("Accept", "application/json").Stream(req.Context())
			if err != nil {
				return
			}
			defer body.Close()
			for line := range linesOf(body) {
				writing.Lock()
				_, _ = w.Write(line)
				_ = http.NewResponseController(w).Flush()
				writing.Unlock()
			}
		}
		var streams sync.WaitGroup
		for _, namespace := range r.namespaces {
			streams.Go(func() {
				copyEvents(direct.Get().Namespace(namespace).Resource("configmaps").Param("watch", "true").Param("resourceVersion", version))
			})
		}
		streams.Wait()
	}
}
