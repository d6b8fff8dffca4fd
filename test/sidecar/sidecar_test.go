// Package sidecar_test holds precast-shim proxy --sidecar to its contract, on a real API server.
package sidecar_test

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/sidecar/sidecartest"
	"precast.dev/precast/internal/testenv"
)

func TestSidecar(t *testing.T) {
	admin := testenv.APIServer(t)
	pod := sidecartest.NewPod(t, admin, "team-a", "team-b")
	create := func(t *testing.T, namespace, name string) {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		must(kubernetes.NewForConfigOrDie(admin).CoreV1().ConfigMaps(namespace).Create(t.Context(), object, metav1.CreateOptions{}))(t)
	}
	for _, namespace := range []string{"team-a", "team-b", "default"} {
		create(t, namespace, "settings")
	}
	pod.Start(t)
	configMaps := kubernetes.NewForConfigOrDie(pod.Proxied()).CoreV1().ConfigMaps("")
	caFile := filepath.Join(pod.Shared, "ca.crt")
	authorities := must(os.ReadFile(caFile))(t)

	t.Run("the shared folder looks like a ServiceAccount volume", func(t *testing.T) {
		if entries := must(os.ReadDir(pod.Shared))(t); len(entries) != 3 {
			t.Errorf("got %v, want ca.crt, namespace and token", entries)
		}
		for _, name := range []string{"token", "namespace"} {
			if target := must(os.Readlink(filepath.Join(pod.Shared, name)))(t); target != filepath.Join(pod.Projected, name) {
				t.Errorf("%s links to %s", name, target)
			}
		}
		own, found := bytes.CutSuffix(authorities, admin.CAData)
		if !found || bytes.Count(own, []byte("-----BEGIN")) != 1 {
			t.Errorf("ca.crt is not one certificate followed by the cluster's CA:\n%s", authorities)
		}
		for path, want := range map[string]fs.FileMode{caFile: 0o644, pod.KeyPairFile(): 0o600} {
			if got := must(os.Stat(path))(t).Mode(); got != want {
				t.Errorf("%s has mode %v, want %v", path, got, want)
			}
		}
	})

	t.Run("a cluster-wide list is answered from the namespaces", func(t *testing.T) {
		var got []string
		for _, item := range must(configMaps.List(t.Context(), metav1.ListOptions{}))(t).Items {
			got = append(got, item.Namespace)
		}
		if want := []string{"team-a", "team-b"}; !slices.Equal(got, want) {
			t.Errorf("got ConfigMaps of %v, want %v", got, want)
		}
	})

	t.Run("the same files reach the API server, which refuses that list", func(t *testing.T) {
		direct := pod.Proxied()
		direct.Host = admin.Host
		_, err := kubernetes.NewForConfigOrDie(direct).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) {
			t.Errorf("got %v, want Forbidden", err)
		}
	})

	t.Run("a caller without a token does not get the sidecar's", func(t *testing.T) {
		anonymous := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(pod.Proxied()))
		_, err := anonymous.CoreV1().ConfigMaps("team-a").Get(t.Context(), "settings", metav1.GetOptions{})
		if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			t.Errorf("got %v, want a refusal", err)
		}
	})

	t.Run("the proxy's metrics are served", func(t *testing.T) {
		reply, err := http.Get(pod.HealthURL + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		if body := must(io.ReadAll(reply.Body))(t); !bytes.Contains(body, []byte("\nprecast_")) {
			t.Errorf("got:\n%s", body)
		}
	})

	t.Run("a watch resumes after a restart, with the trust it had", func(t *testing.T) {
		options := metav1.ListOptions{AllowWatchBookmarks: true, TimeoutSeconds: new(int64(60))}
		options.ResourceVersion = must(configMaps.List(t.Context(), metav1.ListOptions{}))(t).ResourceVersion
		before := must(configMaps.Watch(t.Context(), options))(t)
		create(t, "team-a", "before")
		expectAdded(t, before, "before")

		pod.Stop(t)
		var last watch.Event
		for event := range before.ResultChan() {
			last = event
		}
		if last.Type != watch.Bookmark {
			t.Fatalf("the watch ended with %+v, want a bookmark", last)
		}
		create(t, "team-b", "meanwhile")
		pod.Start(t)

		if !bytes.Equal(must(os.ReadFile(caFile))(t), authorities) {
			t.Error("ca.crt changed")
		}
		options.ResourceVersion = last.Object.(*corev1.ConfigMap).ResourceVersion
		after := must(configMaps.Watch(t.Context(), options))(t)
		defer after.Stop()
		expectAdded(t, after, "meanwhile")
	})
}

func expectAdded(t *testing.T, w watch.Interface, name string) {
	t.Helper()
	if event := <-w.ResultChan(); event.Type != watch.Added || event.Object.(*corev1.ConfigMap).Name != name {
		t.Fatalf("got %+v, want ADDED %s", event, name)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
