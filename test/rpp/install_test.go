//go:build unix

package rpp_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv"
)

const (
	installNamespace = "d8-cloud-instance-manager"
	installProxy     = `apiVersion: precast.dev/v1alpha1
kind: RegistryPackagesProxy
metadata: {name: proxy}
spec:
  addresses: [127.0.0.1]
  port: %s
  caBundle: %q
  subjects: [{kind: ServiceAccount, name: installer, namespace: default}]
`
)

// workstation runs programs with a home and a plugin folder of its own, and no d8 on PATH but its own.
type workstation struct {
	t          *testing.T
	home       string
	skipChecks bool
}

func (w workstation) run(wantCode int, program string, args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Dir = w.home
	cmd.Env = []string{"HOME=" + w.home, "PATH=" + w.home, "DECKHOUSE_CLI_PATH=root"}
	if w.skipChecks {
		cmd.Env = append(cmd.Env, "D8_PLUGINS_SKIP_CLUSTER_CHECKS=True")
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode {
		w.t.Fatalf("%s %q: %v, want exit code %d\n%s", program, args, err, wantCode, output)
	}
	return string(output)
}

func (w workstation) write(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.home, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		w.t.Fatal(err)
	}
	return path
}

func (w workstation) expect(output string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			w.t.Fatalf("no %q in:\n%s", part, output)
		}
	}
}

// allowDownloaders decides as kube-rbac-proxy does, by asking the API server.
func allowDownloaders(admin kubernetes.Interface) func(*http.Request) int {
	return func(r *http.Request) int {
		who, err := admin.AuthenticationV1().TokenReviews().Create(r.Context(), &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")},
		}, metav1.CreateOptions{})
		if err != nil || !who.Status.Authenticated {
			return http.StatusUnauthorized
		}
		may, err := admin.AuthorizationV1().SubjectAccessReviews().Create(r.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: who.Status.User.Username, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: installNamespace, Verb: "get", Group: "apps", Resource: "deployments", Subresource: "cli-binary", Name: "registry-packages-proxy",
			}},
		}, metav1.CreateOptions{})
		if err != nil || !may.Status.Allowed {
			return http.StatusForbidden
		}
		return http.StatusOK
	}
}

func TestBinaryInstallsFromTheDiscoveredProxy(t *testing.T) {
	admin, w := testenv.APIServer(t), workstation{t: t, home: t.TempDir()}
	proxy := rpptest.Start(t, rpptest.Options{Authorize: allowDownloaders(kubernetes.NewForConfigOrDie(admin))})
	adminConfig := testenv.Kubeconfig(t, admin)
	kubectl := func(args ...string) string {
		return w.run(0, testenv.Tool(t, "kubectl"), append(args, "--kubeconfig", adminConfig)...)
	}
	_, port, _ := net.SplitHostPort(proxy.Addr)
	rendered := w.run(0, testenv.Binary(t, "precast"), "render", w.write("proxy.yaml", fmt.Sprintf(installProxy, port, proxy.CA())))
	kubectl("create", "namespace", installNamespace)
	kubectl("create", "serviceaccount", "installer")
	kubectl("apply", "-f", w.write("rendered.yaml", rendered))
	installer := rest.AnonymousClientConfig(admin)
	installer.BearerToken = strings.TrimSpace(kubectl("create", "token", "installer"))
	installerConfig := testenv.Kubeconfig(t, installer)
	shim := func(wantCode int, line string) string {
		t.Helper()
		return w.run(wantCode, testenv.Binary(t, "precast-shim"), append([]string{"rpp", "-k", installerConfig}, strings.Fields(line)...)...)
	}
	publish := func(image, program, tag, kubernetes string) {
		proxy.PushIndex(image, tag, rpptest.Index{
			Contract: fmt.Sprintf(`{"requirements": {"kubernetes": {"constraint": %q}, "deckhouse": {"constraint": ">=1.70"}}}`, kubernetes),
			Platforms: map[string]rpptest.Image{runtime.GOOS + "-" + runtime.GOARCH: {
				Layer: rpptest.Archive(t, rpptest.File{Name: program, Content: "#!/bin/sh\necho " + tag + "\n"}),
			}},
		})
	}
	const vault = "deckhouse-cli/plugins/vault"
	current := filepath.Join(w.home, "root/plugins/vault/current")

	publish(vault, "plugin", "v1.0.0", ">=1.20")
	publish(vault, "plugin", "v2.0.0", "<1.20")
	w.expect(shim(0, "plugins contract vault"), "constraint: <1.20", "version: v2.0.0")
	w.expect(shim(0, "plugins contract vault --version v1.0.0 -o json"), `"constraint": ">=1.20"`)
	w.expect(shim(0, "plugins install vault"), "passed over v2.0.0", "not checked: Deckhouse >=1.70", "vault v1.0.0 is installed")
	w.expect(shim(0, "plugins versions vault"), "v2.0.0\nv1.0.0 (current)\n")

	publish(vault, "plugin", "v1.1.0", "")
	for want, faults := range map[string]rpptest.Faults{"stopped after": {CutDownload: true}, "the manifest says": {WrongDigest: true}} {
		proxy.SetFaults(faults)
		w.expect(shim(1, "plugins update vault"), want)
		w.expect(w.run(0, current), "v1.0.0")
	}
	proxy.SetFaults(rpptest.Faults{})
	w.expect(shim(1, "plugins install unpublished vault"), "plugin unpublished:", "vault v1.1.0 replaces v1.0.0")
	w.expect(shim(0, "plugins update all"), "vault stays at v1.1.0")

	w.expect(shim(1, "plugins update vault --use-major 2"), "it needs Kubernetes <1.20")
	shim(0, "plugins update vault --use-major 2 --skip-cluster-checks")
	w.expect(w.run(0, current), "v2.0.0")
	shim(0, "plugins remove vault")
	w.skipChecks = true
	shim(1, "plugins install vault --version v2.0.0 --skip-cluster-checks=false")
	shim(0, "plugins install vault --version v2.0.0")

	publish("deckhouse-cli", "d8", "v0.1.0", "")
	shim(0, "cli update --d8-path d8")
	publish("deckhouse-cli", "d8", "v0.2.0", "")
	w.expect(shim(0, "cli update"), "d8 v0.2.0 replaces v0.1.0")
	w.expect(shim(0, "cli versions"), "v0.2.0 (current)\nv0.1.0 (stored)\n")
	w.expect(w.run(0, filepath.Join(w.home, "d8")), "v0.2.0")
}
