package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/testenv"
)

const watchedConfig = `apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: bench}
spec:
  sveltos: {mode: %s, version: v1.12.0, azureIdentity: WebhookLabel, driftDetection: {enabled: true}}
`

// BenchmarkRun starts precast-shim run on a fleet of CLUSTERS clusters whose agents exist, and reports what single changes cost it.
func BenchmarkRun(b *testing.B) {
	size := must(strconv.Atoi(cmp.Or(os.Getenv("CLUSTERS"), "2000")))(b)
	s := newServer(b)
	fleet := make([]watchedCluster, size)
	for i := range fleet {
		fleet[i] = watchedCluster(i)
	}
	check(b, kube.Try(fleet, func(c watchedCluster) error { return s.patchCluster(b, c, "", types.ApplyPatchType, c.manifest()) }))
	s.deployAsSveltos(b, fleet)

	for i, mode := range []string{"Deployments", "Overrides"} {
		b.Run(mode, func(b *testing.B) {
			shim, added := s.startRun(b, mode), watchedCluster(4*(size+i))
			shim.measure(b, "start", func() error { return nil })
			shim.measure(b, "new", func() error { return s.patchCluster(b, added, "", types.ApplyPatchType, added.manifest()) })
			s.expectServed(b, added, mode)
			shim.measure(b, "label", func() error {
				return s.patchCluster(b, 0, "", types.MergePatchType, `{"metadata": {"labels": {"seen-in": "`+mode+`"}}}`)
			})
			shim.measure(b, "status", func() error {
				return s.patchCluster(b, 0, "/status", types.MergePatchType, `{"status": {"version": "`+mode+`"}}`)
			})
			shim.measure(b, "delete", func() error { return s.client.RESTClient().Delete().AbsPath(added.path()).Do(b.Context()).Error() })
			status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", shim.pid)))(b)
			b.ReportMetric(sumOf(b, `VmHWM:\s+(\d+) kB`, status)/1024, "peak-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// watchedCluster is a cluster by its number. Every fourth is on Azure, so precast has something to add to its agents.
type watchedCluster int

func (c watchedCluster) name() string { return fmt.Sprintf("workload-%05d", int(c)) }

func (c watchedCluster) path() string {
	return "/apis/lib.projectsveltos.io/v1beta1/namespaces/" + tenant(int(c)) + "/sveltosclusters/" + c.name()
}

func (c watchedCluster) manifest() string {
	spec := "{kubeconfigName: access}"
	if c%4 == 0 {
		spec = "{workloadIdentity: {provider: Azure, endpoint: 'https://aks.example.com', azure: {tenantID: tenant, clientID: client}}}"
	}
	return fmt.Sprintf("apiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata: {name: %s, namespace: %s}\nspec: %s\n",
		c.name(), tenant(int(c)), spec)
}

func (s server) patchCluster(b *testing.B, c watchedCluster, subresource string, kind types.PatchType, body string) error {
	b.Helper()
	return s.client.RESTClient().Patch(kind).AbsPath(c.path()+subresource).Param("fieldManager", "bench").Body([]byte(body)).Do(b.Context()).Error()
}

// deployAsSveltos stands in for Sveltos: it applies each agent under Sveltos' field manager, without what precast adds.
func (s server) deployAsSveltos(b *testing.B, fleet []watchedCluster) {
	b.Helper()
	inputs := []string{fmt.Sprintf(watchedConfig, "Deployments")}
	for _, c := range fleet {
		inputs = append(inputs, c.manifest())
	}
	render := exec.Command(testenv.Binary(b, "precast"), "render", "--generated-only", "-")
	render.Stdin, render.Stderr = strings.NewReader(strings.Join(inputs, "---\n")), os.Stderr
	check(b, kube.Try(bytes.Split(must(render.Output())(b), []byte("\n---\n")), func(text []byte) error {
		var agent appsv1.Deployment
		if err := yaml.Unmarshal(text, &agent); err != nil || agent.Kind != "Deployment" {
			return err
		}
		agent.Annotations = nil
		delete(agent.Labels, sveltos.LabelProvider)
		_, err := s.client.AppsV1().Deployments(agent.Namespace).
			Patch(b.Context(), agent.Name, types.ApplyPatchType, must(yaml.Marshal(agent))(b), metav1.PatchOptions{FieldManager: sveltos.FieldManager})
		return err
	}))
}

func (s server) expectServed(b *testing.B, c watchedCluster, mode string) {
	b.Helper()
	found := must(s.client.AppsV1().Deployments("").List(b.Context(), metav1.ListOptions{LabelSelector: sveltos.LabelClusterName + "=" + c.name()}))(b)
	live := must(s.client.RESTClient().Get().AbsPath(c.path()).DoRaw(b.Context()))(b)
	if mode == "Deployments" && len(found.Items) != 2 || mode == "Overrides" && !bytes.Contains(live, []byte(sveltos.AgentOverrideAnnotation)) {
		b.Fatalf("the new cluster was not served: it has %d agents, and is %s", len(found.Items), live)
	}
}

type runningShim struct {
	pid     int
	metrics string
}

// startRun lifts the limit on restarts, since no pod runs here. Each mode has a set of its own.
func (s server) startRun(b *testing.B, mode string) runningShim {
	b.Helper()
	config := filepath.Join(b.TempDir(), "precast.yaml")
	text := fmt.Sprintf(watchedConfig+"  set: {name: %s, namespace: projectsveltos}\n", mode, strings.ToLower(mode))
	check(b, os.WriteFile(config, []byte(text), 0o600))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(b)
	address := listener.Addr().String()
	check(b, listener.Close())
	cmd := exec.CommandContext(b.Context(), testenv.Binary(b, "precast-shim"),
		"run", "--kubeconfig", s.kubeconfig, "--config", config, "--metrics-bind-address", address, "--max-restarts=1000000", "--resync=1h")
	var log bytes.Buffer
	cmd.Stderr = &log
	check(b, cmd.Start())
	b.Cleanup(func() {
		if _ = cmd.Wait(); b.Failed() { // It was killed.
			b.Log(log.String()[max(0, log.Len()-3000):])
		}
	})
	return runningShim{cmd.Process.Pid, "http://" + address + "/metrics"}
}

func (r runningShim) scrape(b *testing.B) []byte {
	b.Helper()
	response, err := http.Get(r.metrics)
	if err != nil {
		return nil // It does not listen yet.
	}
	defer func() { _ = response.Body.Close() }()
	return must(io.ReadAll(response.Body))(b)
}

// measure makes a change, and reports the shim's CPU time and requests until it has been idle for two seconds.
func (r runningShim) measure(b *testing.B, name string, change func() error) {
	b.Helper()
	const reconciles = `precast_reconciles_total\S* (\S+)`
	before := r.scrape(b)
	check(b, change())
	after := before
	for isIdle, deadline := false, time.Now().Add(20*time.Minute); !isIdle; {
		time.Sleep(2 * time.Second) //nolint:forbidigo // Polling.
		count := sumOf(b, reconciles, after)
		after = r.scrape(b)
		isIdle = count > 0 && count == sumOf(b, reconciles, after) && sumOf(b, `controller_runtime_active_workers\S* (\S+)`, after) == 0
		if sumOf(b, `precast_reconciles_total.result="(?:failure|invalid)". (\S+)`, after) > 0 || time.Now().After(deadline) {
			b.Fatalf("%s: the shim has failed, or does not come to rest", name)
		}
	}
	for unit, metric := range map[string]string{"-cpu-s": `process_cpu_seconds_total (\S+)`, "-requests": `rest_client_requests_total\S* (\S+)`} {
		b.ReportMetric(sumOf(b, metric, after)-sumOf(b, metric, before), name+unit)
	}
}

// sumOf adds up the number in each line that matches.
func sumOf(b *testing.B, line string, text []byte) (total float64) {
	b.Helper()
	for _, match := range regexp.MustCompile("(?m)^"+line+"$").FindAllSubmatch(text, -1) {
		total += must(strconv.ParseFloat(string(match[1]), 64))(b)
	}
	return total
}
