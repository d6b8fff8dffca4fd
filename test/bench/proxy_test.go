package bench

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/sidecar/sidecartest"
	"precast.dev/precast/internal/testenv"
)

const (
	configMaps = 3000
	// payloadKey appears once in each of the benchmark's ConfigMaps.
	payloadKey = "payload"
	// getsPerRound gives a request of a millisecond enough samples.
	getsPerRound = 20
)

// BenchmarkProxy sets the real sidecar beside a direct connection, both over TLS and in JSON.
func BenchmarkProxy(b *testing.B) {
	for _, namespaces := range []int{3, 100} {
		b.Run(fmt.Sprintf("%dx%d", namespaces, configMaps/namespaces), func(b *testing.B) {
			admin, pod := newProxiedServer(b, namespaces)
			direct, proxied := jsonClient(admin), jsonClient(pod.Proxied())
			b.Run("list-bytes", func(b *testing.B) { compare(b, 1, listBytes, direct, proxied) })
			b.Run("list-decoded", func(b *testing.B) { compare(b, 1, listDecoded, direct, proxied) })
			b.Run("get", func(b *testing.B) { compare(b, getsPerRound, getOne, jsonClient(pod.Direct), proxied) })
		})
	}
}

func newProxiedServer(b *testing.B, count int) (*rest.Config, *sidecartest.Pod) {
	b.Helper()
	admin := testenv.APIServer(b)
	namespaces := make([]string, count)
	for i := range namespaces {
		namespaces[i] = fmt.Sprint("team-", i)
	}
	pod, client := sidecartest.NewPod(b, admin, namespaces...), jsonClient(admin)
	var writers errgroup.Group
	writers.SetLimit(16)
	for i := range configMaps {
		writers.Go(func() error {
			_, err := client.CoreV1().ConfigMaps(namespaces[i%count]).Create(b.Context(), &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("settings-", i)},
				Data:       map[string]string{payloadKey: strings.Repeat(fmt.Sprintf("%07d ", i), 128)},
			}, metav1.CreateOptions{})
			return err
		})
	}
	check(b, writers.Wait())
	pod.Start(b)
	return admin, pod
}

func jsonClient(config *rest.Config) kubernetes.Interface {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType, config.AcceptContentTypes = -1, runtime.ContentTypeJSON, runtime.ContentTypeJSON
	return kubernetes.NewForConfigOrDie(config)
}

// compare takes turns, so that both sides meet the same noise, and reports the medians.
func compare(b *testing.B, perRound int, request func(*testing.B, kubernetes.Interface), direct, proxied kubernetes.Interface) {
	b.Helper()
	timed := func(client kubernetes.Interface) float64 {
		start := time.Now()
		request(b, client)
		return time.Since(start).Seconds() * 1000
	}
	var directTimes, proxiedTimes []float64
	for b.Loop() {
		for range perRound {
			directTimes, proxiedTimes = append(directTimes, timed(direct)), append(proxiedTimes, timed(proxied))
		}
	}
	b.ReportMetric(median(directTimes), "direct-ms")
	b.ReportMetric(median(proxiedTimes), "proxied-ms")
	b.ReportMetric(median(proxiedTimes)/median(directTimes), "ratio")
	b.ReportMetric(0, "ns/op")
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func listBytes(b *testing.B, client kubernetes.Interface) {
	b.Helper()
	body := must(client.CoreV1().RESTClient().Get().Resource("configmaps").DoRaw(b.Context()))(b)
	expectAll(b, bytes.Count(body, []byte(`"`+payloadKey+`"`)))
}

func listDecoded(b *testing.B, client kubernetes.Interface) {
	b.Helper()
	items := must(client.CoreV1().ConfigMaps("").List(b.Context(), metav1.ListOptions{}))(b).Items
	expectAll(b, len(slices.DeleteFunc(items, func(c corev1.ConfigMap) bool { return c.Data[payloadKey] == "" })))
}

func getOne(b *testing.B, client kubernetes.Interface) {
	b.Helper()
	must(client.CoreV1().ConfigMaps("team-0").Get(b.Context(), "settings-0", metav1.GetOptions{}))(b)
}

func expectAll(b *testing.B, found int) {
	b.Helper()
	if found != configMaps {
		b.Fatalf("the list holds %d ConfigMaps, want %d", found, configMaps)
	}
}
