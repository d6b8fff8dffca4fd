// Package bench times precast-shim beside kubectl on a real API server.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"precast.dev/precast/internal/testenv"
)

const (
	clusters = 1000
	agents   = 2 * clusters
	tenants  = 50
)

// BenchmarkApply gives each tool a new server, and applies the same stream to it twice.
func BenchmarkApply(b *testing.B) {
	stream := renderFleet(b)
	for _, tool := range []struct {
		name    string
		command []string
	}{
		{"kubectl", []string{testenv.Tool(b, "kubectl"), "apply", "--server-side", "--cache-dir", b.TempDir()}},
		{"precast-shim", []string{testenv.Binary(b, "precast-shim"), "apply", "--prune"}},
	} {
		b.Run(tool.name, func(b *testing.B) {
			if b.N > 1 {
				b.Skip("a server has only one first apply: run with -benchtime 1x, and repeat with -count")
			}
			s := newServer(b)
			command := slices.Concat(tool.command, []string{"--kubeconfig", s.kubeconfig, "-f", stream})
			s.measure(b, "first", command)
			s.expectAgents(b)
			s.measure(b, "again", command)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func renderFleet(b *testing.B) string {
	b.Helper()
	input := new(strings.Builder)
	input.WriteString(`apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: bench}
spec:
  set: {name: bench, namespace: projectsveltos}
  sveltos: {version: v1.12.0, driftDetection: {enabled: true}}
`)
	for i := range clusters {
		fmt.Fprintf(input, `---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: workload-%04d, namespace: %s}
spec: {kubeconfigName: workload-%04[1]d-access}
`, i, tenant(i))
	}
	render := exec.Command(testenv.Binary(b, "precast"), "render", "-")
	render.Stdin, render.Stderr = strings.NewReader(input.String()), os.Stderr
	path := filepath.Join(b.TempDir(), "stream.yaml")
	check(b, os.WriteFile(path, must(render.Output())(b), 0o600))
	return path
}

func tenant(cluster int) string { return fmt.Sprintf("tenant-%02d", cluster%tenants) }

type server struct {
	client     *kubernetes.Clientset
	kubeconfig string
}

func newServer(b *testing.B) server {
	b.Helper()
	config := testenv.APIServer(b)
	s := server{must(kubernetes.NewForConfig(config))(b), testenv.Kubeconfig(b, config)}
	namespaces := []string{"projectsveltos"}
	for i := range tenants {
		namespaces = append(namespaces, tenant(i))
	}
	for _, name := range namespaces {
		must(s.client.CoreV1().Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))(b)
	}
	return s
}

// measure runs the command once, and reports what it cost the caller and the server.
func (s server) measure(b *testing.B, run string, command []string) {
	b.Helper()
	writesBefore, cpuBefore := s.counters(b)
	cmd, start := exec.Command(command[0], command[1:]...), time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s apply: %v\n%s", run, err, out[max(0, len(out)-2000):])
	}
	b.ReportMetric(time.Since(start).Seconds(), run+"-s")
	writes, cpu := s.counters(b)
	b.ReportMetric(writes-writesBefore, run+"-writes")
	b.ReportMetric(cpu-cpuBefore, run+"-server-cpu-s")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), run+"-client-cpu-s")
}

var (
	// writeCounters leaves other kinds out, since the server writes its own leases. Dry runs count.
	writeCounters = regexp.MustCompile(
		`(?m)^apiserver_request_total\{.*resource="(?:configmaps|deployments|sveltosclusters)".*verb="(?:APPLY|PATCH|POST|PUT|DELETE)".*\} (\S+)$`)
	cpuCounter = regexp.MustCompile(`(?m)^process_cpu_seconds_total (\S+)$`)
)

func (s server) counters(b *testing.B) (writes, cpuSeconds float64) {
	b.Helper()
	metrics := must(s.client.RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context()))(b)
	sum := func(counters *regexp.Regexp) (total float64) {
		for _, match := range counters.FindAllSubmatch(metrics, -1) {
			total += must(strconv.ParseFloat(string(match[1]), 64))(b)
		}
		return total
	}
	return sum(writeCounters), sum(cpuCounter)
}

func (s server) expectAgents(b *testing.B) {
	b.Helper()
	if found := len(must(s.client.AppsV1().Deployments("").List(b.Context(), metav1.ListOptions{}))(b).Items); found != agents {
		b.Fatalf("the server holds %d agents, want %d", found, agents)
	}
}

func must[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T {
		b.Helper()
		check(b, err)
		return value
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
