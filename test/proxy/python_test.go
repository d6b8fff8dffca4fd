package proxy_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv"
)

// python returns an interpreter that has the official client. Debian installs it for its own, which need not be first on PATH.
func python(t *testing.T) string {
	t.Helper()
	for _, candidate := range []string{"/usr/bin/python3", "python3"} {
		const check = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('kubernetes'))"
		if exec.CommandContext(t.Context(), candidate, "-c", check).Run() == nil {
			return candidate
		}
	}
	const missing = "the Kubernetes client for Python is missing: install python3-kubernetes"
	if os.Getenv("PRECAST_REQUIRE_TOOLS") == "1" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

func (c *cluster) testPython(t *testing.T) {
	interpreter, all := python(t), cases{}
	for _, start := range []string{"watch", "list", "bookmarks"} {
		all[start] = func(t *testing.T) {
			r := c.settledTenant(t, "a", "b").rig(t)
			// The client does not reconnect after a timeout of its own, so the hop sets one.
			r.front.inject(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
				req.URL.RawQuery += "&timeoutSeconds=1"
				next.ServeHTTP(w, req)
			})
			var want []string
			for _, seed := range r.stored(t, r.namespaces...) {
				want = append(want, "add "+seed)
			}

			var out output
			client := exec.CommandContext(t.Context(), interpreter, "testdata/watch.py", testenv.Kubeconfig(t, r.connection()), start)
			client.Stdout, client.Stderr = &out, &out
			noError(t, client.Start())
			t.Cleanup(func() { _ = client.Wait() })
			expectAfterReconnects := func(count int) {
				goal := r.front.calls.count(call.watches) + count
				await(t, func() error {
					got := strings.Split(strings.TrimSpace(string(bytes.Join(out.all(), nil))), "\n")
					return difference(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
				})
				awaitThat(t, "the client reconnects", func() bool { return r.front.calls.count(call.watches) >= goal })
			}

			expectAfterReconnects(3) // One of these watches has no event.
			// The older event is held back until the client has resumed from the newer one.
			release := r.back.hold(func(c call) bool { return c.watches() && c.in(r.namespaces[0]) })
			expectAfterReconnects(2)
			older := r.updateSeed(t, r.namespaces[0], "older")
			want = append(want, r.create(t, r.namespaces[1], "newer"))
			expectAfterReconnects(2)
			release()
			want = append(want, older)
			expectAfterReconnects(1)
		}
	}
	together(t, all)
}
