// These tests put the proxy between real clients and a real API server.
package proxy_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/testenv"
)

// cluster is the API server that all cases share. Each case has namespaces of its own.
type cluster struct {
	config *rest.Config
	admin  *kubernetes.Clientset
	// proxyToken may do anything, so that a read under the proxy's identity would show.
	proxyToken string
}

func TestProxy(t *testing.T) {
	c := &cluster{config: testenv.APIServer(t)}
	c.config.QPS = -1
	c.admin = kubernetes.NewForConfigOrDie(c.config)
	own := c.tenant(t)
	own.makeAdministrator(t)
	c.proxyToken = own.token

	together(t, cases{
		"snapshot":            c.testSnapshot,
		"clean resume":        c.testCleanResume,
		"cut":                 c.testCut,
		"grants":              c.testGrants,
		"namespace selector":  c.testNamespaceSelector,
		"streaming list":      c.testStreamingList,
		"informers":           c.testInformers,
		"kubectl":             c.testKubectl,
		"python":              c.testPython,
		"websocket":           c.testWebSocket,
		"old watch paths":     c.testOldWatchPaths,
		"resume from object":  c.testResumeFromObject,
		"isolation":           c.testIsolation,
		"credentials":         c.testCredentials,
		"passing through":     c.testPassingThrough,
		"own namespaces":      c.testOwnNamespaces,
		"namespace informers": c.testNamespaceInformers,
		"can-i":               c.testCanI,
		"future version":      c.testFutureVersion,
		"paging":              c.testPaging,
		"errors":              c.testErrors,
		"expiry":              c.testExpiry,
		"unresponsive client": c.testUnresponsiveClient,
	})
}

type cases map[string]func(*testing.T)

// together runs all cases at once. They mostly wait, and t.Parallel would run only one per core.
func together(t *testing.T, all cases) {
	t.Helper()
	var running sync.WaitGroup
	for name, run := range all {
		running.Go(func() { t.Run(name, run) })
	}
	running.Wait()
}

// inBothModes runs a case with informers that stream their lists and with ones that do not.
func inBothModes(t *testing.T, run func(t *testing.T, streaming bool)) {
	t.Helper()
	together(t, cases{
		"streaming": func(t *testing.T) { run(t, true) },
		"listing":   func(t *testing.T) { run(t, false) },
	})
}

// longestWait allows for a busy machine and for client-go's back-off between lists.
const longestWait = 45 * time.Second

func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(longestWait)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", longestWait, err)
		}
		time.Sleep(50 * time.Millisecond) //nolint:forbidigo // It polls.
	}
}

func awaitThat(t *testing.T, what string, holds func() bool) {
	t.Helper()
	await(t, func() error {
		if !holds() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	})
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func difference(got, want []string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("\n got %q\nwant %q", got, want)
	}
	return nil
}

// journal is a list that several goroutines add to.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal[T]) count(matches func(T) bool) int {
	return len(slices.DeleteFunc(j.all(), func(entry T) bool { return !matches(entry) }))
}
