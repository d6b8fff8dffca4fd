package proxy_test

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/ordered"
)

// servedKind is a namespaced kind that the API server knows.
type servedKind struct {
	resource schema.GroupVersionResource
	name     string
}

var (
	configMapKind = servedKind{corev1.SchemeGroupVersion.WithResource("configmaps"), "ConfigMap"}
	// The server neither caches Events nor sends bookmarks for them.
	eventKind  = servedKind{corev1.SchemeGroupVersion.WithResource("events"), "Event"}
	customKind = servedKind{schema.GroupVersionResource{Group: "monitoring.coreos.com", Version: "v1", Resource: "servicemonitors"}, "ServiceMonitor"}
)

func (k servedKind) example() *unstructured.Unstructured {
	example := &unstructured.Unstructured{}
	example.SetGroupVersionKind(k.resource.GroupVersion().WithKind(k.name))
	return example
}

func (c *cluster) createKind(t *testing.T, kind servedKind, namespace, name string) string {
	t.Helper()
	object := kind.example()
	object.SetName(name)
	if kind == eventKind {
		object.Object["involvedObject"] = map[string]any{"namespace": namespace}
	}
	created, err := dynamic.NewForConfigOrDie(c.config).Resource(kind.resource).Namespace(namespace).Create(t.Context(), object, metav1.CreateOptions{})
	noError(t, err)
	return "add " + versioned(created)
}

func (c *cluster) testInformers(t *testing.T) {
	type start func(t *testing.T, r *rig, kind servedKind, streaming bool) *observer
	typed := func(t *testing.T, r *rig, kind servedKind, streaming bool) *observer {
		t.Helper()
		if kind == eventKind {
			return observe(t, r.client.CoreV1().Events(""), &corev1.Event{}, streaming, 1)
		}
		return observe(t, r.client.CoreV1().ConfigMaps(""), &corev1.ConfigMap{}, streaming, 1)
	}
	untyped := func(t *testing.T, r *rig, kind servedKind, streaming bool) *observer {
		t.Helper()
		return observe(t, dynamic.NewForConfigOrDie(r.connection()).Resource(kind.resource), kind.example(), streaming, 1)
	}
	metadataOnly := func(t *testing.T, r *rig, kind servedKind, streaming bool) *observer {
		t.Helper()
		return observe(t, metadata.NewForConfigOrDie(r.connection()).Resource(kind.resource), &metav1.PartialObjectMetadata{}, streaming, 1)
	}

	all := cases{}
	for name, informer := range map[string]struct {
		start start
		kind  servedKind
	}{
		"typed":                {typed, configMapKind},
		"typed Events":         {typed, eventKind},
		"dynamic":              {untyped, configMapKind},
		"dynamic custom kind":  {untyped, customKind},
		"metadata":             {metadataOnly, configMapKind},
		"metadata custom kind": {metadataOnly, customKind},
	} {
		all[name] = func(t *testing.T) {
			inBothModes(t, func(t *testing.T, streaming bool) {
				r := c.tenant(t, "a", "b").rig(t)
				r.moveAccess(t, nil, r.namespaces)
				var want []string
				write := func(name string) {
					for _, namespace := range r.namespaces {
						want = append(want, r.createKind(t, informer.kind, namespace, name))
					}
					slices.Sort(want)
				}
				write("listed")
				running := informer.start(t, r, informer.kind, streaming)
				write("watched")
				awaitThat(t, "the informer resumes", func() bool { return r.front.calls.count(call.resumes) >= 2 })
				write("resumed")
				await(t, func() error { return difference(slices.Sorted(slices.Values(running.reports.all())), want) })
				r.expectOneList(t, streaming)
			})
		}
	}
	together(t, all)
}

func (c *cluster) testKubectl(t *testing.T) {
	r := c.settledTenant(t, "a", "b", "c").rig(t)
	a, b, last := r.namespaces[0], r.namespaces[1], r.namespaces[2]
	r.remove(t, a, "seed")
	r.createKind(t, customKind, b, "monitor")
	tool, common := testenv.Tool(t, "kubectl"), []string{"--kubeconfig", testenv.Kubeconfig(t, r.connection()), "--cache-dir", t.TempDir(), "get", "-A"}
	kubectl := func(args string) *exec.Cmd {
		return exec.CommandContext(t.Context(), tool, slices.Concat(common, strings.Fields(args))...)
	}

	// DATA is a column that only the server's Table has.
	table := []string{"NAMESPACE NAME DATA", b + " seed 0", last + " seed 0"}
	for args, want := range ordered.ByKey(map[string][]string{
		"configmaps":                table,
		"configmaps --chunk-size=1": table,
		"configmaps -o name":        {"configmap/seed", "configmap/seed"},
		"servicemonitors -o name":   {"servicemonitor.monitoring.coreos.com/monitor"},
		"secrets":                   {"No resources found"},
	}) {
		out, err := kubectl(args).CombinedOutput()
		if err := errors.Join(err, difference(firstColumns(out), want)); err != nil {
			t.Errorf("kubectl get -A %s: %v", args, err)
		}
	}

	var out output
	watcher := kubectl("configmaps --watch")
	watcher.Stdout, watcher.Stderr = &out, &out
	noError(t, watcher.Start())
	t.Cleanup(func() { _ = watcher.Wait() })
	expectRows := func(rows ...string) {
		table = append(table, rows...)
		await(t, func() error { return difference(firstColumns(bytes.Join(out.all(), nil)), table) })
	}
	expectRows()
	r.create(t, a, "new")
	expectRows(a + " new 0")
	r.updateSeed(t, last, "changed")
	expectRows(last + " seed 1")
}

type output struct{ journal[[]byte] }

func (o *output) Write(p []byte) (int, error) {
	o.add(bytes.Clone(p))
	return len(p), nil
}

// firstColumns leaves out the fourth column, which is an age.
func firstColumns(table []byte) []string {
	var rows []string
	for line := range strings.Lines(string(table)) {
		cells := strings.Fields(line)
		rows = append(rows, strings.Join(cells[:min(3, len(cells))], " "))
	}
	return rows
}
