// Package webhooktest runs the real precast-shim webhook on loopback.
package webhooktest

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"precast.dev/precast/internal/testenv"
)

// Webhook is a process that runs until the test ends.
type Webhook struct {
	URL, HealthURL  string
	policy, logFile string
}

var serving = regexp.MustCompile(`msg=serving url=(\S+) health=(\S+)`)

// Start runs precast-shim with args, overrides their policy and addresses, and waits until it is ready.
func Start(tb testing.TB, policy string, args ...string) *Webhook {
	tb.Helper()
	dir := tb.TempDir()
	w := &Webhook{policy: filepath.Join(dir, "policy.yaml"), logFile: filepath.Join(dir, "log")}
	w.SetPolicy(tb, policy)
	log, err := os.Create(w.logFile)
	check(tb, err)
	defer log.Close()
	process := exec.CommandContext(tb.Context(), testenv.Binary(tb, "precast-shim"),
		slices.Concat(args, []string{"--policy", w.policy, "--listen", "127.0.0.1:0", "--health-listen", "127.0.0.1:0"})...)
	process.Stderr = log
	check(tb, process.Start())
	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = process.Wait() // It ends by being killed.
	}()
	tb.Cleanup(func() { <-running.Done() })

	if wait.PollUntilContextTimeout(running, 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		match := serving.FindStringSubmatch(w.Log())
		if match == nil {
			return false, nil
		}
		w.URL, w.HealthURL = match[1], match[2]
		_, ready := w.Get("/readyz")
		return ready, nil
	}) != nil {
		tb.Fatalf("the webhook did not become ready:\n%s", w.Log())
	}
	return w
}

// SetPolicy replaces the policy's file in one step, as the kubelet does.
func (w *Webhook) SetPolicy(tb testing.TB, policy string) {
	tb.Helper()
	check(tb, os.WriteFile(w.policy+".new", []byte(policy), 0o600))
	check(tb, os.Rename(w.policy+".new", w.policy))
}

// Log is all that the webhook has logged.
func (w *Webhook) Log() string {
	logged, _ := os.ReadFile(w.logFile)
	return string(logged)
}

// Get reads a path of the health port.
func (w *Webhook) Get(path string) (body string, ok bool) {
	reply, err := http.Get(w.HealthURL + path)
	if err != nil {
		return "", false
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err == nil && reply.StatusCode == http.StatusOK
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
