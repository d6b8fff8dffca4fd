package rpp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"precast.dev/precast/internal/domain/rpp"
)

// Trust says what a candidate's certificate is verified with.
type Trust string

// The published CA and the CA file are trusted in addition to the system's roots.
const (
	TrustPublishedCA Trust = "published-ca"
	TrustCAFile      Trust = "ca-file"
	TrustSystemRoots Trust = "system-roots"
	TrustUnverified  Trust = "unverified"
)

// verifier holds what one run trusts. It is safe for concurrent use.
type verifier struct {
	insecure bool
	system   *x509.CertPool
	// pinned is the system's roots and the CA file, or nil without one.
	pinned *x509.CertPool
	// readCA fetches the published bundle anew.
	readCA func(context.Context) (string, error)

	mu        sync.Mutex
	published string
}

func newVerifier(opts Options) (*verifier, error) {
	v := &verifier{insecure: opts.Insecure, system: opts.SystemRoots}
	if v.system == nil {
		var err error
		if v.system, err = x509.SystemCertPool(); err != nil {
			v.system = x509.NewCertPool() // The published CA is enough on a machine without roots.
		}
	}
	if opts.CAFile == "" {
		return v, nil
	}
	content, err := os.ReadFile(opts.CAFile)
	if err != nil {
		return nil, fmt.Errorf("%w: --rpp-ca-file (or D8_RPP_CA_FILE): %w", ErrUnsupportedConfiguration, err)
	}
	if v.pinned = v.system.Clone(); len(content) > 0 && !v.pinned.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%w: --rpp-ca-file (or D8_RPP_CA_FILE): %s holds no PEM certificate", ErrUnsupportedConfiguration, opts.CAFile)
	}
	return v, nil
}

func (v *verifier) isPinned() bool { return v.insecure || v.pinned != nil }

func (v *verifier) usesPublished(source Source) bool { return source == SourceMaster && !v.isPinned() }

// bundle returns the published CA as last read, or "" for a source that does not use it.
func (v *verifier) bundle(source Source) string {
	if !v.usesPublished(source) {
		return ""
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.published
}

func (v *verifier) publish(bundle string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.published = strings.TrimSpace(bundle)
}

func (v *verifier) trust(bundle string) Trust {
	switch {
	case v.insecure:
		return TrustUnverified
	case v.pinned != nil:
		return TrustCAFile
	case bundle != "":
		return TrustPublishedCA
	}
	return TrustSystemRoots
}

// tlsConfig builds a new configuration, so that the kubeconfig's CA, server name and insecure-skip-tls-verify never apply to the proxy.
func (v *verifier) tlsConfig(bundle string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: v.system, InsecureSkipVerify: v.insecure}
	if v.pinned != nil {
		config.RootCAs = v.pinned
	} else if bundle != "" {
		if config.RootCAs = v.system.Clone(); !config.RootCAs.AppendCertsFromPEM([]byte(bundle)) {
			return nil, fmt.Errorf("key %s of ConfigMap %s holds no PEM certificate", rpp.KeyCA, rpp.ConfigMapName)
		}
	}
	return config, nil
}

// withRotation calls try with the published CA. If a master's certificate fails verification and the
// ConfigMap now has a different CA, it calls try once more with that one.
func (v *verifier) withRotation(ctx context.Context, source Source, try func(bundle string) error) error {
	used := v.bundle(source)
	failure := try(used)
	if !isCertificateFailure(failure) || !v.usesPublished(source) {
		return failure
	}
	fresh, err := v.readCA(ctx)
	if err != nil {
		return fmt.Errorf("%w; reading the CA again: %w", failure, err)
	}
	if fresh = strings.TrimSpace(fresh); fresh == used {
		return failure
	}
	v.publish(fresh)
	return try(fresh)
}

func isCertificateFailure(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}
