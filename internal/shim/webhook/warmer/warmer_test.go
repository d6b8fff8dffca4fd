package warmer

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/shim/pki"
)

const twoPlatforms = `{"manifests": [
	{"digest": "sha256:amd", "platform": {"os": "linux", "architecture": "amd64"}},
	{"digest": "sha256:arm", "platform": {"os": "linux", "architecture": "arm64"}}]}`

// rig is a warmer with one worker, and its registry.
type rig struct {
	t      *testing.T
	plugin admission.Plugin
	logs   chan string
	mu     sync.Mutex
	paths  []string
}

func newRig(t *testing.T, trusted bool, handle http.HandlerFunc) *rig {
	t.Setenv("hUSER", "robot")
	t.Setenv("hPW", "secret")
	r := &rig{t: t, logs: make(chan string, 2*queueLength)}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "robot" || password != "secret" {
			t.Errorf("credentials are %q and %q", user, password)
		}
		r.mu.Lock()
		r.paths = append(r.paths, request.URL.Path)
		r.mu.Unlock()
		handle(w, request)
	}))
	t.Cleanup(server.Close)
	configuration := fmt.Sprintf(`
maxNumberOfParallelJobs: 1
proxyCaches:
- regexURL: ^mirror.example/([^:]+):(.+)$
  replacementOCI: %[1]s/v2/$1/manifests/$2
  replacementArch: %[1]s/v2/$1/manifests/ARCHDIGEST
  targetArch: arm64
`, server.URL)
	if trusted {
		file := filepath.Join(t.TempDir(), "ca.crt")
		if err := os.WriteFile(file, pki.EncodeCertificate(server.Certificate().Raw), 0o600); err != nil {
			t.Fatal(err)
		}
		configuration += "caFile: " + file
	}
	var err error
	if r.plugin, err = New(configuration, slog.New(slog.NewTextHandler(r, nil))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.plugin.(io.Closer).Close() })
	return r
}

func (r *rig) Write(line []byte) (int, error) {
	r.logs <- string(line)
	return len(line), nil
}

func (r *rig) admit(image string, dryRun bool) {
	r.t.Helper()
	object := fmt.Appendf(nil, `{"spec": {"jobTemplate": {"spec": {"template": {"spec": {"initContainers": [{"image": %q}]}}}}}}`, image)
	result, err := r.plugin.Execute(r.t.Context(), &admission.Request{Request: plugin.Request{Group: "batch", Kind: "CronJob", Object: object, DryRun: dryRun}})
	if err != nil || !result.Allowed {
		r.t.Fatalf("got %+v, %v; want it allowed", result, err)
	}
}

func (r *rig) expectLog(want string) {
	r.t.Helper()
	select {
	case line := <-r.logs:
		if !strings.Contains(line, want) {
			r.t.Fatalf("logged %q, want %q", line, want)
		}
	case <-time.After(30 * time.Second):
		r.t.Fatalf("%q was never logged", want)
	}
}

func (r *rig) expectPaths(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.paths, want) {
		r.t.Errorf("the registry saw %q, want %q", r.paths, want)
	}
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestWarmsEachMatchingImageOnceForTheTargetPlatform(t *testing.T) {
	r := newRig(t, true, answer(twoPlatforms))
	r.admit("mirror.example/rehearsal:1", true)
	r.admit("elsewhere.example/app:1", false)
	r.admit("mirror.example/../malformed:1", false)
	for _, image := range []string{"app:1", "app:1", "db:2"} {
		r.admit("mirror.example/"+image, false)
	}
	r.expectLog(`"image warmed" image=mirror.example/app:1`)
	r.expectLog(`"image warmed" image=mirror.example/db:2`)
	r.expectPaths("/v2/app/manifests/1", "/v2/app/manifests/sha256:arm", "/v2/db/manifests/2", "/v2/db/manifests/sha256:arm")
}

func TestRetriesAFailedImageWhenNextSeen(t *testing.T) {
	var first sync.Once
	r := newRig(t, true, func(w http.ResponseWriter, request *http.Request) {
		first.Do(func() { w.WriteHeader(http.StatusBadGateway) })
		answer(`{"layers": []}`)(w, request)
	})
	for _, want := range []string{"502 Bad Gateway", "image warmed"} {
		r.admit("mirror.example/app:1", false)
		r.expectLog(want)
	}
	r.expectPaths("/v2/app/manifests/1", "/v2/app/manifests/1")
}

func TestVerifiesTheRegistry(t *testing.T) {
	r := newRig(t, false, answer(twoPlatforms))
	r.admit("mirror.example/app:1", false)
	r.expectLog("unknown authority")
	r.expectPaths()
}

func TestDropsWorkWhenTheQueueIsFull(t *testing.T) {
	r := newRig(t, true, func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	for i := range queueLength + 2 {
		r.admit(fmt.Sprint("mirror.example/app:", i), false)
	}
	r.expectLog("the queue is full")
}

func TestRefusesABadConfiguration(t *testing.T) {
	t.Setenv("hUSER", "")
	for name, c := range map[string]struct{ configuration, want string }{
		"empty":          {"", "at least one"},
		"unknown key":    {"proxyCache: []", `unknown field "proxyCache"`},
		"negative jobs":  {"maxNumberOfParallelJobs: -1", "from 1 to"},
		"bad pattern":    {"proxyCaches: [{regexURL: '(', replacementOCI: 'https://127.0.0.1/$1'}]", "proxyCaches[0].regexURL"},
		"variable host":  {"proxyCaches: [{regexURL: '(.*)', replacementOCI: 'https://$1/v2'}]", "fixed host"},
		"no credentials": {"proxyCaches: [{regexURL: '(.*)', replacementOCI: 'https://127.0.0.1/$1'}]", "hUSER and hPW"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := New(c.configuration, slog.Default()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
