package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/pki"
	"precast.dev/precast/internal/testenv"
)

const hookHost = "hook.default.svc"

var hookMeta = metav1.ObjectMeta{Name: "hook"}

func TestRotationStagesBeforeItServes(t *testing.T) {
	old, err := pki.New("old", []string{hookHost}, time.Hour)
	noError(t, err)
	for name, c := range map[string]struct {
		host           string
		keepsOld, next bool
	}{
		"near its end":     {hookHost, true, true},
		"for another name": {"other.default.svc", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			ring := keyring{trusted: old.CA, current: keyPair{old.Cert, old.Key}}
			noError(t, ring.advance(c.host, time.Now(), true))
			if ring.verify(ring.current, c.host, time.Now()) == nil {
				t.Error("the certificate in use is not trusted")
			}
			if keeps, next := bytes.Equal(ring.current.cert, old.Cert), ring.next.cert != nil; keeps != c.keepsOld || next != c.next {
				t.Errorf("keeps the old one: %t, has a next: %t", keeps, next)
			}
		})
	}
}

func TestSelfSignedOnAnAPIServer(t *testing.T) {
	config, ctx := testenv.APIServer(t), t.Context()
	admin := kubernetes.NewForConfigOrDie(config)
	secretsOf, validating := admin.CoreV1().Secrets("default"), admin.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	a, b := replica(t, config), replica(t, config)
	grantByName(t, admin)
	syncBoth := func(later time.Duration) {
		t.Helper()
		noError(t, kube.Try([]*SelfSigned{a, b}, func(s *SelfSigned) error {
			if s.sync(ctx, time.Now().Add(later)) == nil {
				return nil
			}
			return s.sync(ctx, time.Now().Add(later)) // It may have lost a race.
		}))
	}
	serves := func(cert []byte) bool {
		return bytes.Equal(pki.EncodeCertificate(a.serving.Load().Leaf.Raw), cert) && a.serving.Load().Leaf.Equal(b.serving.Load().Leaf)
	}
	stored := func() keyring {
		secret, err := secretsOf.Get(ctx, "hook", metav1.GetOptions{})
		noError(t, err)
		return readKeyring(secret)
	}
	store := func(ring keyring) {
		secret := &corev1.Secret{ObjectMeta: hookMeta}
		ring.writeTo(secret)
		_, err := secretsOf.Update(ctx, secret, metav1.UpdateOptions{})
		noError(t, err)
	}
	bundle := func() []byte {
		live, err := validating.Get(ctx, "hook", metav1.GetOptions{})
		noError(t, err)
		return live.Webhooks[0].ClientConfig.CABundle
	}

	hook, _ := start(t, denying("no entry"))
	server := httptest.NewUnstartedServer(hook)
	server.TLS = &tls.Config{GetCertificate: a.Certificate}
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	isCalled := func() bool {
		server.CloseClientConnections()
		_, err := admin.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: hookMeta}, metav1.CreateOptions{DryRun: []string{"All"}})
		return strings.Contains(fmt.Sprint(err), "no entry")
	}

	eventually(t, "a missing Secret is named", func() bool {
		return strings.Contains(fmt.Sprint(a.sync(ctx, time.Now())), `secrets "hook" not found`) && !a.Ready()
	})
	_, err := secretsOf.Create(ctx, &corev1.Secret{ObjectMeta: hookMeta}, metav1.CreateOptions{})
	noError(t, err)
	syncBoth(0)
	first := stored()
	expect(t, "replicas agree, and are ready without a configuration", serves(first.current.cert) && a.Ready() && b.Ready())

	register(t, admin, server.Listener.Addr().(*net.TCPAddr).Port)
	syncBoth(0)
	eventually(t, "the API server trusts a configuration that came later", isCalled)

	store(keyring{})
	_, err = validating.Patch(ctx, "hook", types.JSONPatchType, []byte(`[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`), metav1.PatchOptions{})
	noError(t, err)
	syncBoth(0)
	expect(t, "what was wiped comes back unchanged", bytes.Equal(stored().current.cert, first.current.cert) && bytes.Equal(bundle(), first.trusted))

	aging, err := pki.New("aging", []string{hookHost}, 24*time.Hour)
	noError(t, err)
	store(keyring{trusted: aging.CA, current: keyPair{aging.Cert, aging.Key}})
	syncBoth(0)
	syncBoth(0)
	syncBoth(settleTime / 2)
	staged := stored()
	expect(t, "both CAs are published first", serves(aging.Cert) && bytes.Equal(bundle(), staged.trusted) && bytes.Count(bundle(), []byte("BEGIN")) == 2)
	eventually(t, "the old certificate is trusted", isCalled)
	syncBoth(2 * settleTime)
	syncBoth(2 * settleTime)
	expect(t, "then the new certificate is served", serves(staged.next.cert) && bytes.Equal(bundle(), staged.trusted))
	eventually(t, "the new certificate is trusted", isCalled)

	running, stop := context.WithCancel(ctx)
	defer stop()
	go a.Run(running)
	store(keyring{})
	eventually(t, "Run keeps watch", func() bool { return bytes.Equal(stored().current.cert, staged.next.cert) })
}

func replica(t *testing.T, config *rest.Config) *SelfSigned {
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = "hook"
	client, err := kube.New(config)
	noError(t, err)
	return &SelfSigned{
		Client: client, Secret: types.NamespacedName{Namespace: "default", Name: "hook"},
		Service: "hook", Configuration: "hook", Log: slog.New(slog.DiscardHandler),
	}
}

// grantByName gives no more than the manual asks for.
func grantByName(t *testing.T, admin kubernetes.Interface) {
	names := []string{"hook"}
	_, err := admin.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: hookMeta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: names, Verbs: []string{"get", "update"}},
		{
			APIGroups: []string{registration.GroupName}, Resources: []string{configurations[0].Resource, configurations[1].Resource},
			ResourceNames: names, Verbs: []string{"get", "patch"},
		},
	}}, metav1.CreateOptions{})
	noError(t, err)
	_, err = admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: hookMeta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "hook"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "hook"}},
	}, metav1.CreateOptions{})
	noError(t, err)
}

// register sends new ConfigMaps to a Service that stands for a port on loopback.
func register(t *testing.T, admin kubernetes.Interface, port int) {
	_, err := admin.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: hookMeta, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}, metav1.CreateOptions{})
	noError(t, err)
	_, err = admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &registration.ValidatingWebhookConfiguration{
		ObjectMeta: hookMeta,
		Webhooks: []registration.ValidatingWebhook{{
			Name: "hook.precast.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			ClientConfig: registration.WebhookClientConfig{
				Service: &registration.ServiceReference{Namespace: "default", Name: "hook", Path: new("/validate"), Port: new(int32(port))},
			},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{})
	noError(t, err)
}
