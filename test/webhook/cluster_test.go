// Package webhook has a real API server call the real precast-shim webhook, installed as precast renders it.
package webhook

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"precast.dev/precast/internal/shim/webhook/webhooktest"
	"precast.dev/precast/internal/testenv"
)

const (
	home        = "admission"
	installName = "precast-webhook-house"
)

var mountedModule = regexp.MustCompile(`/etc/precast/plugins/[\w./-]+`)

type cluster struct {
	client.Client
	config  *rest.Config
	webhook *webhooktest.Webhook
}

func newCluster(t *testing.T, namespaces ...string) *cluster {
	c := &cluster{config: testenv.APIServer(t)}
	var err error
	c.Client, err = client.New(c.config, client.Options{})
	check(t, err)
	for _, name := range namespaces {
		check(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	return c
}

// asKubelet is also an administrator, as the test server has no Node authorizer.
func (c *cluster) asKubelet(t *testing.T) client.Client {
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:n2", Groups: []string{"system:nodes", "system:masters"}}
	kubelet, err := client.New(config, client.Options{})
	check(t, err)
	return kubelet
}

// install applies a rendered install and stands in for the kubelet. The webhook has the Deployment's
// arguments and ServiceAccount, and makes its own certificate; only the Service is changed, to lead to loopback.
func (c *cluster) install(t *testing.T, stream, module []byte, cacheDir string) {
	c.apply(t, stream)
	c.runPod(t, module, cacheDir)
	c.route(t)
}

func (c *cluster) apply(t *testing.T, stream []byte) {
	var configurations []*unstructured.Unstructured
	for _, object := range objects(t, stream) {
		if object.GetKind() == "Service" {
			check(t, c.Create(t.Context(), object.DeepCopy(), client.DryRunAll))
			object.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "127.0.0.1"}
		}
		if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			configurations = append(configurations, object)
			continue
		}
		check(t, c.Create(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)))
	}
	for _, object := range configurations {
		check(t, c.Create(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)))
	}
}

func (c *cluster) runPod(t *testing.T, module []byte, cacheDir string) {
	var deployment appsv1.Deployment
	var policy corev1.ConfigMap
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: installName}, &deployment))
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: home, Name: installName}, &policy))
	file := filepath.Join(t.TempDir(), "module")
	check(t, os.WriteFile(file, module, 0o600))
	text := mountedModule.ReplaceAllLiteralString(policy.Data["policy.yaml"], file)

	pod, account := deployment.Spec.Template.Spec, rest.CopyConfig(c.config)
	account.Impersonate.UserName = "system:serviceaccount:" + home + ":" + pod.ServiceAccountName
	args := slices.Concat(pod.Containers[0].Args, []string{"--cache-dir", cacheDir, "--kubeconfig", testenv.Kubeconfig(t, account)})
	c.webhook = webhooktest.Start(t, text, args...)
}

// route gives the webhook configurations the port that the webhook took, once it has given them its CA.
func (c *cluster) route(t *testing.T) {
	address, err := url.Parse(c.webhook.URL)
	check(t, err)
	port, err := strconv.ParseInt(address.Port(), 10, 32)
	check(t, err)
	var mutating admissionv1.MutatingWebhookConfiguration
	var validating admissionv1.ValidatingWebhookConfiguration
	c.eventually(t, "both configurations have a CA", func() bool {
		check(t, c.Get(t.Context(), client.ObjectKey{Name: installName}, &mutating))
		check(t, c.Get(t.Context(), client.ObjectKey{Name: installName}, &validating))
		return len(mutating.Webhooks[0].ClientConfig.CABundle) > 0 && len(validating.Webhooks[0].ClientConfig.CABundle) > 0
	})
	for _, hook := range mutating.Webhooks {
		hook.ClientConfig.Service.Port = new(int32(port))
	}
	for _, hook := range validating.Webhooks {
		hook.ClientConfig.Service.Port = new(int32(port))
	}
	check(t, errors.Join(c.Update(t.Context(), &mutating), c.Update(t.Context(), &validating)))
}

func (c *cluster) eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) { //nolint:forbidigo // It polls.
		if time.Now().After(deadline) {
			if c.webhook != nil {
				t.Log(c.webhook.Log())
			}
			t.Fatalf("never true: %s", what)
		}
	}
}

// render returns what precast generates from the documents, or its findings as an error.
func render(t *testing.T, documents ...string) ([]byte, error) {
	var findings strings.Builder
	command := exec.Command(testenv.Binary(t, "precast"), "render", "--generated-only", "-")
	command.Stdin, command.Stderr = strings.NewReader(strings.Join(documents, "\n---\n")), &findings
	stream, err := command.Output()
	if err != nil {
		return nil, errors.Join(err, errors.New(findings.String()))
	}
	return stream, nil
}

func objects(t *testing.T, stream []byte) (all []*unstructured.Unstructured) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		object := new(unstructured.Unstructured)
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return all
		}
		check(t, err)
		all = append(all, object)
	}
}

func deploymentIn(t *testing.T, stream []byte) *appsv1.Deployment {
	t.Helper()
	for _, object := range objects(t, stream) {
		if object.GetKind() == "Deployment" {
			deployment := new(appsv1.Deployment)
			check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, deployment))
			return deployment
		}
	}
	t.Fatalf("no Deployment in:\n%s", stream)
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
