package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/pki"
	"precast.dev/precast/internal/shim/webhook/webhooktest"
	"precast.dev/precast/internal/testenv/wasmtest"
)

const (
	loadTime   = 3 * time.Second
	steadyRate = 500
	callers    = 8
)

const builtinChain = `plugins:
- {name: tags, builtin: forbid_tag, scope: Mutating, configuration: 'tagToForbid: ":latest$"'}
- {name: owner, builtin: enforce_labels, scope: Mutating, configuration: 'labels: {team: ".+"}'}
- {name: mirror, builtin: registry_cache, configuration: 'replacements: [{find: "^public.example/(.*)", replace: "mirror.example/$1"}]'}
`

// BenchmarkWebhook posts reviews to the real webhook over TLS: as fast as it answers, and then at a steady rate.
func BenchmarkWebhook(b *testing.B) {
	b.Run("built-ins", func(b *testing.B) { load(b, builtinChain) })
	b.Run("go-plugin", func(b *testing.B) {
		module := wasmtest.Module(b)
		load(b, fmt.Sprintf("plugins: [{name: go, wasm: {file: %q, digest: %q}}]", tempFile(b, module), wasm.Digest(module)))
	})
	b.Run("large-reviews", largeReviews)
}

// largeReviews posts 100 reviews of 1 MB at once, and reports all the memory that the webhook has ever taken from the system.
func largeReviews(b *testing.B) {
	webhook, post := startWebhook(b, builtinChain+"- {scope: Mutating, cel: {expression: 'has(object.spec)'}}", podReview(8000))
	var group errgroup.Group
	for range 100 {
		group.Go(post)
	}
	check(b, group.Wait())
	metrics, _ := webhook.Get("/metrics")
	_, value, _ := strings.Cut(metrics, "\ngo_memstats_sys_bytes ")
	var taken float64
	must(fmt.Sscan(value, &taken))(b)
	b.ReportMetric(taken/(1<<20), "peak-MiB")
}

func load(b *testing.B, policy string) {
	b.Helper()
	if b.N > 1 {
		b.Skip("a run has a fixed length: use -benchtime 1x, and repeat with -count")
	}
	_, post := startWebhook(b, policy, podReview(12))
	saturate(b, post, loadTime/3) // Opens the connection and fills the pools.
	b.ReportMetric(saturate(b, post, loadTime), "requests/s")
	latencies := steady(b, post)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(0, "ns/op")
}

// startWebhook also returns a function that posts one review, and fails unless the object is allowed and edited.
func startWebhook(b *testing.B, policy string, review []byte) (*webhooktest.Webhook, func() error) {
	b.Helper()
	bundle := must(pki.New("bench", []string{"127.0.0.1"}, time.Hour))(b)
	webhook := webhooktest.Start(b, policy, "webhook", "--cache-dir", b.TempDir(),
		"--tls-cert-file", tempFile(b, bundle.Cert), "--tls-key-file", tempFile(b, bundle.Key))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle.CA)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: steadyRate}}
	b.Cleanup(client.CloseIdleConnections)
	return webhook, func() error {
		reply, err := client.Post(webhook.URL+"/mutate", "application/json", bytes.NewReader(review))
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if err == nil && (!bytes.Contains(body, []byte(`"allowed":true`)) || !bytes.Contains(body, []byte(`"patch":`))) {
			return fmt.Errorf("the Pod was not allowed and edited: %s", body)
		}
		return err
	}
}

// podReview is about 2 KB with 12 variables, and 1 MB with 8,000.
func podReview(variables int) []byte {
	var env []string
	for i := range variables {
		env = append(env, fmt.Sprintf(`{"name":"SETTING_%d","value":"the value of this setting"}`, i))
	}
	return fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{
"uid":"1","operation":"CREATE","namespace":"shop","name":"web","userInfo":{"username":"bench"},
"kind":{"group":"","version":"v1","kind":"Pod"},"resource":{"group":"","version":"v1","resource":"pods"},
"object":{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop","labels":{"team":"shop"}},"spec":{"containers":[
{"name":"web","image":"public.example/web:1.2.3","env":[%[1]s]},{"name":"log","image":"public.example/log:4.5","env":[%[1]s]}]}}}}`,
		strings.Join(env, ","))
}

func saturate(b *testing.B, post func() error, length time.Duration) (perSecond float64) {
	b.Helper()
	var group errgroup.Group
	var answered atomic.Int64
	start := time.Now()
	for range callers {
		group.Go(func() (err error) {
			for err == nil && time.Since(start) < length {
				err = post()
				answered.Add(1)
			}
			return err
		})
	}
	check(b, group.Wait())
	return float64(answered.Load()) / time.Since(start).Seconds()
}

// steady returns sorted latencies. Each counts from when its request was due, so a stall hides nothing.
func steady(b *testing.B, post func() error) []time.Duration {
	b.Helper()
	var group errgroup.Group
	latencies := make([]time.Duration, steadyRate*loadTime/time.Second)
	start := time.Now()
	for i := range latencies {
		due := start.Add(time.Duration(i) * time.Second / steadyRate)
		time.Sleep(time.Until(due)) //nolint:forbidigo // The benchmark sends at a fixed rate.
		group.Go(func() error {
			err := post()
			latencies[i] = time.Since(due)
			return err
		})
	}
	check(b, group.Wait())
	slices.Sort(latencies)
	return latencies
}

func tempFile(b *testing.B, content []byte) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "file")
	check(b, os.WriteFile(path, content, 0o600))
	return path
}
