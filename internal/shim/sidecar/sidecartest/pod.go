// Package sidecartest runs the real precast-shim as a sidecar, with folders in place of volumes.
package sidecartest

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/shim/sidecar"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

const account = "controller"

// Pod has a ServiceAccount that may read the ConfigMaps of its namespaces, and nothing else.
type Pod struct {
	sidecar.Dirs
	URL, HealthURL string
	// Direct is the ServiceAccount's connection to the API server itself.
	Direct *rest.Config

	namespaces []string
	process    *exec.Cmd
}

// NewPod creates the namespaces, and the ServiceAccount in the first of them.
func NewPod(tb testing.TB, admin *rest.Config, namespaces ...string) *Pod {
	tb.Helper()
	p := &Pod{
		Dirs:       sidecar.Dirs{Private: tb.TempDir(), Shared: tb.TempDir(), Projected: tb.TempDir()},
		URL:        "https://127.0.0.1:0",
		Direct:     rest.AnonymousClientConfig(admin),
		namespaces: namespaces,
	}
	p.Direct.BearerToken = createAccount(tb, kubernetes.NewForConfigOrDie(admin), namespaces)
	check(tb, os.WriteFile(filepath.Join(p.Projected, scope.TokenFile), []byte(p.Direct.BearerToken), 0o600))
	check(tb, os.WriteFile(filepath.Join(p.Projected, scope.NamespaceFile), []byte(namespaces[0]), 0o600))
	return p
}

func createAccount(tb testing.TB, api kubernetes.Interface, namespaces []string) (token string) {
	tb.Helper()
	ctx, named, create := tb.Context(), metav1.ObjectMeta{Name: account}, metav1.CreateOptions{}
	_, err := api.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}},
	}}, create)
	check(tb, err)
	for _, namespace := range namespaces {
		_, err = api.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, create)
		check(tb, err)
		_, err = api.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: named,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: account},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespaces[0], Name: account}},
		}, create)
		check(tb, err)
	}
	accounts := api.CoreV1().ServiceAccounts(namespaces[0])
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named}, create)
	check(tb, err)
	request, err := accounts.CreateToken(ctx, account, &authenticationv1.TokenRequest{}, create)
	check(tb, err)
	return request.Status.Token
}

var serving = regexp.MustCompile(`msg=serving url=(\S+) health=(\S+)\n`)

// Start runs the sidecar with the generated arguments, on a free port or the one it had, and waits until it is ready.
func (p *Pod) Start(tb testing.TB) {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	check(tb, err)
	defer log.Close()
	process := exec.CommandContext(tb.Context(), testenv.Binary(tb, "precast-shim"), append(scope.Args(p.namespaces, schemas.ScopeProxy{Recheck: "10s"}),
		"--listen="+strings.TrimPrefix(p.URL, "https://"), "--health-listen=127.0.0.1:0",
		"--sidecar-private-dir="+p.Private, "--sidecar-shared-dir="+p.Shared, "--sidecar-projected-dir="+p.Projected,
		"--kubeconfig="+testenv.Kubeconfig(tb, p.Direct))...)
	process.Stderr, p.process = log, process
	check(tb, process.Start())
	tb.Cleanup(func() { _ = process.Wait() }) // The context has killed it.

	var logged []byte
	if wait.PollUntilContextTimeout(tb.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		logged, _ = os.ReadFile(log.Name())
		match := serving.FindStringSubmatch(string(logged))
		if match == nil {
			return false, nil
		}
		p.URL, p.HealthURL = match[1], match[2]
		return p.ready(), nil
	}) != nil {
		tb.Fatalf("the sidecar did not become ready:\n%s", logged)
	}
}

func (p *Pod) ready() bool {
	reply, err := http.Get(p.HealthURL + scope.ReadyPath)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// PID is that of the running sidecar.
func (p *Pod) PID() int { return p.process.Process.Pid }

// Stop ends the sidecar as the kubelet does, and expects exit code 0.
func (p *Pod) Stop(tb testing.TB) {
	tb.Helper()
	check(tb, p.process.Process.Signal(syscall.SIGTERM))
	check(tb, p.process.Wait())
}

// Proxied is the in-cluster configuration of a controller beside the sidecar.
func (p *Pod) Proxied() *rest.Config {
	return &rest.Config{
		Host:            p.URL,
		BearerTokenFile: filepath.Join(p.Shared, scope.TokenFile),
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(p.Shared, scope.CAFile)},
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
