package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/reload"
)

const (
	commonName      = admission.WebhookName
	certificateLife = 365 * 24 * time.Hour
	renewBefore     = certificateLife / 3
	// settleTime is how long a new CA is in caBundle before its certificate is served, so that every API server trusts it by then.
	settleTime = time.Minute
	// syncInterval is how often the Secret and the configurations are polled. Unlike a watch, polling needs only get on the named objects.
	syncInterval   = 2 * time.Second
	requestTimeout = 10 * time.Second
	// fieldManager differs from that of precast-shim apply, whose next server-side apply would otherwise remove these fields.
	fieldManager = admission.WebhookName
)

var (
	secrets        = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespaced: true}
	configurations = []kube.Resource{
		{GroupVersionResource: admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")},
		{GroupVersionResource: admissionregistrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations")},
	}
)

// SelfSigned keeps a certificate in a Secret that replicas share, and its CA in the webhook configurations.
type SelfSigned struct {
	Client *kube.Client
	Secret types.NamespacedName
	// Service is in the Secret's namespace.
	Service, Configuration string
	Log                    *slog.Logger

	serving atomic.Pointer[tls.Certificate]
	ready   atomic.Bool
	cached  keyring
	// published is when the CA bundle of cached was first seen in every caBundle, or zero.
	published time.Time
}

// Certificate returns the serving certificate, for tls.Config.GetCertificate.
func (s *SelfSigned) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, fmt.Errorf("the Secret %s has no certificate yet", s.Secret)
}

// Ready reports whether a certificate is in use and its CA was published.
func (s *SelfSigned) Ready() bool { return s.ready.Load() }

// Run keeps the Secret and every caBundle up to date until ctx ends. It retries failures, and logs a repeated error only once.
func (s *SelfSigned) Run(ctx context.Context) {
	var logged string
	work := func() {
		switch err := s.sync(ctx, time.Now()); {
		case err == nil:
			logged = ""
		case ctx.Err() == nil && !apierrors.IsConflict(err) && err.Error() != logged:
			logged = err.Error()
			s.Log.Error("cannot sync the self-signed certificate", "error", err)
		}
	}
	work()
	reload.Every(ctx, syncInterval, work)
}

func (s *SelfSigned) sync(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := s.syncSecret(ctx, now)
	if apierrors.IsConflict(err) { // Another replica was first.
		err = s.syncSecret(ctx, now)
	}
	if err != nil && (s.serving.Load() == nil || !apierrors.IsNotFound(err)) {
		return err // The cached keyring may be stale, so do not publish it.
	}
	return errors.Join(err, s.publish(ctx, now))
}

func (s *SelfSigned) syncSecret(ctx context.Context, now time.Time) error {
	var secret corev1.Secret
	stored, err := s.Client.Objects(secrets, s.Secret.Namespace).Get(ctx, s.Secret.Name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &secret)
	}
	if err != nil {
		return fmt.Errorf("reading the Secret %s, which must exist and may be empty: %w", s.Secret, err)
	}
	ring, host := readKeyring(&secret), s.Service+"."+s.Secret.Namespace+".svc"
	if ring.verify(ring.current, host, now) == nil && s.cached.verify(s.cached.current, host, now) != nil {
		ring = s.cached // Restore an emptied Secret to the certificate that API servers already trust.
	}
	settled := bytes.Equal(ring.trusted, s.cached.trusted) && !s.published.IsZero() && now.Sub(s.published) >= settleTime
	if err := ring.advance(host, now, settled); err != nil {
		return err
	}
	if ring.writeTo(&secret) {
		if err := s.update(ctx, &secret); err != nil {
			return fmt.Errorf("writing the Secret %s: %w", s.Secret, err)
		}
	}
	return s.setKeyring(ring)
}

func (s *SelfSigned) update(ctx context.Context, secret *corev1.Secret) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(secret)
	if err != nil {
		return err
	}
	_, err = s.Client.Objects(secrets, secret.Namespace).Update(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{FieldManager: fieldManager})
	return err
}

func (s *SelfSigned) setKeyring(ring keyring) error {
	certificate, err := tls.X509KeyPair(ring.current.cert, ring.current.key)
	if err != nil {
		return err
	}
	if !bytes.Equal(ring.trusted, s.cached.trusted) {
		s.published = time.Time{}
	}
	if !bytes.Equal(ring.current.cert, s.cached.current.cert) {
		s.Log.Info("using a certificate", "secret", s.Secret, "expires", certificate.Leaf.NotAfter)
	}
	s.cached = ring
	s.serving.Store(&certificate)
	return nil
}

func (s *SelfSigned) publish(ctx context.Context, now time.Time) error {
	var failures error
	for _, resource := range configurations {
		patched, err := s.injectCABundle(ctx, resource)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("setting caBundle in %s/%s: %w", resource.Resource, s.Configuration, err))
		}
		if patched || err != nil {
			s.published = time.Time{}
		}
	}
	if failures == nil && s.published.IsZero() {
		s.published = now
		s.ready.Store(true)
	}
	return failures
}

// injectCABundle sets caBundle in each webhook of a configuration. A missing configuration is not an error.
func (s *SelfSigned) injectCABundle(ctx context.Context, resource kube.Resource) (patched bool, err error) {
	configuration, err := s.Client.Get(ctx, resource, "", s.Configuration)
	if configuration == nil || err != nil {
		return false, err
	}
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	// The resourceVersion makes the patch conflict if the list of webhooks has changed since it was read.
	patch := []operation{{"replace", "/metadata/resourceVersion", configuration.GetResourceVersion()}}
	bundle := base64.StdEncoding.EncodeToString(s.cached.trusted)
	for i, hook := range node.Items(node.Get(node.From(configuration.Object), "webhooks")) {
		if node.Text(hook, "clientConfig", "caBundle") != bundle {
			patch = append(patch, operation{"add", fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i), bundle})
		}
	}
	if len(patch) == 1 {
		return false, nil
	}
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = s.Client.Objects(resource, "").Patch(ctx, s.Configuration, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return true, err
}
