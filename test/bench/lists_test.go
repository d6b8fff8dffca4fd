package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/sidecar/sidecartest"
	"precast.dev/precast/internal/testenv"
)

const largeListBytes = 40e6

// BenchmarkLargeLists sends concurrent lists of 40 MB to a new sidecar, and reports its peak memory and what it read for each.
func BenchmarkLargeLists(b *testing.B) {
	for _, count := range []int{2000, 40} {
		b.Run(fmt.Sprintf("%dx%dKB", count, largeListBytes/1000/count), func(b *testing.B) {
			pod := newPodWithLargeList(b, count)
			for _, lists := range []int{1, 8, 32} {
				b.Run(fmt.Sprint(lists, "-at-once"), func(b *testing.B) { measureLists(b, pod, count, lists) })
			}
		})
	}
}

func newPodWithLargeList(b *testing.B, count int) *sidecartest.Pod {
	b.Helper()
	admin, namespaces := testenv.APIServer(b), []string{"team-a", "team-b", "team-c", "team-d"}
	pod, client := sidecartest.NewPod(b, admin, namespaces...), jsonClient(admin)
	data := map[string]string{payloadKey: strings.Repeat("x", largeListBytes/count)}
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range count {
		writers.Go(func() error {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("settings-", i)}, Data: data}
			_, err := client.CoreV1().ConfigMaps(namespaces[i%len(namespaces)]).Create(b.Context(), object, metav1.CreateOptions{})
			return err
		})
	}
	check(b, writers.Wait())
	return pod
}

func measureLists(b *testing.B, pod *sidecartest.Pod, count, lists int) {
	b.Helper()
	pod.Start(b)
	client := must(rest.HTTPClientFor(pod.Proxied()))(b)
	process := func(file, line string) float64 {
		return sumOf(b, line, must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", pod.PID(), file)))(b))
	}
	var sample bytes.Buffer
	sizes, before := make([]int64, lists), process("io", `rchar: (\d+)`)
	for b.Loop() {
		sample.Reset()
		var readers errgroup.Group
		readers.Go(func() (err error) { sizes[0], err = download(client, pod.URL, &sample); return err })
		for i := 1; i < lists; i++ {
			readers.Go(func() (err error) { sizes[i], err = download(client, pod.URL, io.Discard); return err })
		}
		check(b, readers.Wait())
	}
	b.ReportMetric((process("io", `rchar: (\d+)`)-before)/float64(lists*b.N)/1e6, "read-MB/list")
	b.ReportMetric(float64(sample.Len())/1e6, "sent-MB/list")
	b.ReportMetric(process("status", `VmHWM:\s+(\d+) kB`)/1024, "peak-MiB")
	pod.Stop(b)

	var list corev1.ConfigMapList
	check(b, json.Unmarshal(sample.Bytes(), &list))
	for _, size := range sizes {
		// The lists' resourceVersions may differ in length.
		if len(list.Items) != count || max(size-sizes[0], sizes[0]-size) > 1 {
			b.Fatalf("a list holds %d ConfigMaps, want %d; the sizes are %v", len(list.Items), count, sizes)
		}
	}
}

func download(client *http.Client, server string, to io.Writer) (int64, error) {
	response, err := client.Get(server + "/api/v1/configmaps")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the list failed with %s", response.Status)
	}
	return io.Copy(to, response.Body)
}
