package rpp

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"precast.dev/precast/internal/base/version"
)

// There is no timeout for a whole response, only for one that stalls: a large download over a slow link may take any time.
const (
	dialTimeout      = 30 * time.Second
	handshakeTimeout = 10 * time.Second
	headerTimeout    = 30 * time.Second
	stallTimeout     = 60 * time.Second
	idleTimeout      = 90 * time.Second
)

func userAgent() string { return "precast-shim/" + version.String() }

// anonymousTransport uses only the kubeconfig's proxy and dialer, and no credential. It speaks HTTP/1.1
// and disables compression, since a layer must arrive as stored to match its digest.
func anonymousTransport(config *rest.Config, tlsConfig *tls.Config, opts Options) *http.Transport {
	t := &http.Transport{
		Proxy:                 config.Proxy,
		DialContext:           config.Dial,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   handshakeTimeout,
		ResponseHeaderTimeout: cmp.Or(opts.headerTimeout, headerTimeout),
		IdleConnTimeout:       idleTimeout,
		DisableCompression:    true,
	}
	if t.Proxy == nil {
		t.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	if t.DialContext == nil {
		t.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	return t
}

// authenticated adds the kubeconfig's identity to base, be it a token, a certificate or a credential plugin.
func authenticated(config *rest.Config, base *http.Transport) (http.RoundTripper, error) {
	identity, err := config.TransportConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig's credential: %w", err)
	}
	identity.UserAgent = userAgent()
	identity.TLS.CAFile, identity.TLS.CAData = "", nil
	certificates, err := transport.TLSConfigFor(identity)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig's client certificate: %w", err)
	}
	if certificates != nil {
		base.TLSClientConfig.GetClientCertificate = certificates.GetClientCertificate
	}
	return transport.HTTPWrappersForConfig(identity, base)
}

// withoutRedirects returns a client that follows no redirect. The transport adds the credential, so a redirect would send it to any host.
func withoutRedirects(t http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
