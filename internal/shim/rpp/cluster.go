package rpp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingclient "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/domain/rpp"
)

const apiTimeout = 30 * time.Second

// What discovery reads, as messages name it.
const (
	configMapRef = "ConfigMap " + rpp.Namespace + "/" + rpp.ConfigMapName
	ingressRef   = "Ingress " + rpp.Namespace + "/" + rpp.ProxyName
	podsRef      = "Pods app=" + rpp.ProxyName
)

const (
	reasonForbidden = "not allowed (403)"
	reasonMissing   = "not found"
)

// Gap is an object that discovery looked for and that yielded no candidate. It is reported, and discovery continues.
type Gap struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
}

// GapError says that an object is missing, or may not be read.
type GapError Gap

func (e GapError) Error() string { return e.Object + ": " + e.Reason }

// cluster reads the objects that tell where the proxy is.
type cluster struct {
	core       coreclient.CoreV1Interface
	networking networkingclient.NetworkingV1Interface
}

func newCluster(config *rest.Config) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = userAgent()
	t, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	client := withoutRedirects(t)
	client.Timeout = cmp.Or(config.Timeout, apiTimeout)
	core, coreErr := coreclient.NewForConfigAndClient(config, client)
	networking, networkingErr := networkingclient.NewForConfigAndClient(config, client)
	return &cluster{core, networking}, cmp.Or(coreErr, networkingErr)
}

// IsGap reports whether a read failed because the object is missing or the user may not read it. Asking again would not help.
func IsGap(err error) bool {
	_, is := errors.AsType[GapError](err)
	return is
}

func readFailure(object string, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return GapError{object, reasonMissing}
	case apierrors.IsForbidden(err):
		return GapError{object, reasonForbidden}
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("reading %s: %w: the API server did not accept the kubeconfig's credential; log in again.\n%s",
			object, ErrUnauthorized, credentialHint)
	}
	return fmt.Errorf("reading %s: %w", object, err)
}

func (c *cluster) published(ctx context.Context) (rpp.Config, error) {
	configMap, err := c.core.ConfigMaps(rpp.Namespace).Get(ctx, rpp.ConfigMapName, metav1.GetOptions{})
	if err != nil {
		return rpp.Config{}, readFailure(configMapRef, err)
	}
	return rpp.Parse(configMap.Data)
}

func (c *cluster) publishedCA(ctx context.Context) (string, error) {
	published, err := c.published(ctx)
	return published.CA, err
}

func (c *cluster) ingressHost(ctx context.Context) (string, error) {
	ingress, err := c.networking.Ingresses(rpp.Namespace).Get(ctx, rpp.ProxyName, metav1.GetOptions{})
	if err != nil {
		return "", readFailure(ingressRef, err)
	}
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" {
			return rule.Host, nil
		}
	}
	return "", GapError{ingressRef, "has no host"}
}

func (c *cluster) podIPs(ctx context.Context) ([]string, error) {
	pods, err := c.core.Pods(rpp.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + rpp.ProxyName})
	if err != nil {
		return nil, readFailure(podsRef, err)
	}
	var addresses []string
	for i := range pods.Items {
		if pod := &pods.Items[i]; isServing(pod) {
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	if len(addresses) == 0 {
		return nil, GapError{podsRef, "none is ready"}
	}
	return addresses, nil
}

func isServing(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && pod.Status.PodIP != "" &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// discoveryError wraps a failed read in ErrDiscovery. ErrUnauthorized is returned unwrapped, so that callers can tell the two apart.
func discoveryError(err error) error {
	if errors.Is(err, ErrUnauthorized) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDiscovery, err)
}
