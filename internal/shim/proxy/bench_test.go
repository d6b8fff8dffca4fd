package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"precast.dev/precast/internal/testenv"
)

// BenchmarkAgainstDirect sets a tenant's request through the proxy against an
// administrator's direct one, for 3,000 ConfigMaps of 1 KB. Both use TLS and
// JSON, and neither uses gzip.
func BenchmarkAgainstDirect(b *testing.B) {
	for _, count := range []int{3, 100} {
		b.Run(fmt.Sprint(count, " namespaces"), func(b *testing.B) {
			config := testenv.APIServer(b)
			config.QPS, config.DisableCompression = -1, true
			namespaces, token := populate(b, kubernetes.NewForConfigOrDie(config), count, 3000/count)
			p, err := New(b.Context(), Options{Upstream: config, Namespaces: namespaces})
			must(b, err)
			front := httptest.NewUnstartedServer(p)
			front.EnableHTTP2 = true
			front.StartTLS()
			defer front.Close()
			admin, err := rest.HTTPClientFor(config)
			must(b, err)
			tenant := &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, front.Client().Transport)}
			for _, c := range []struct{ name, path string }{
				{"list", "/api/v1/configmaps"},
				{"plain request", "/api/v1/namespaces/n0/configmaps/c0"},
			} {
				b.Run(c.name, func(b *testing.B) {
					var direct, proxied []float64
					for b.Loop() {
						direct = append(direct, milliseconds(b, admin, strings.TrimSuffix(config.Host, "/")+c.path))
						proxied = append(proxied, milliseconds(b, tenant, front.URL+c.path))
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(median(direct), "direct-ms")
					b.ReportMetric(median(proxied), "proxied-ms")
					b.ReportMetric(median(proxied)/median(direct), "ratio")
				})
			}
		})
	}
}

func populate(b *testing.B, admin kubernetes.Interface, count, objects int) (namespaces []string, token string) {
	b.Helper()
	create, accounts := metav1.CreateOptions{}, admin.CoreV1().ServiceAccounts("n0")
	for i := range count {
		namespaces = append(namespaces, fmt.Sprint("n", i))
	}
	_, err := each(b.Context(), namespaces, func(ctx context.Context, i int) (any, error) {
		_, err := admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaces[i]}}, create)
		if err == nil {
			_, err = admin.RbacV1().RoleBindings(namespaces[i]).Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: "tenant"},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "n0", Name: "tenant"}},
			}, create)
		}
		for n := 0; n < objects && err == nil; n++ {
			_, err = admin.CoreV1().ConfigMaps(namespaces[i]).Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", n)},
				Data:       map[string]string{"text": strings.Repeat("x", 1024)},
			}, create)
		}
		return nil, err
	})
	must(b, err)
	_, err = accounts.Create(b.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "tenant"}}, create)
	must(b, err)
	request, err := accounts.CreateToken(b.Context(), "tenant", &authenticationv1.TokenRequest{}, create)
	must(b, err)
	return namespaces, request.Status.Token
}

func milliseconds(b *testing.B, client *http.Client, url string) float64 {
	b.Helper()
	start := time.Now()
	response, err := client.Get(url)
	must(b, err)
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	if err != nil || response.StatusCode != http.StatusOK || size < 1024 {
		b.Fatalf("%s: %s with %d bytes, %v", url, response.Status, size, err)
	}
	return time.Since(start).Seconds() * 1000
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
