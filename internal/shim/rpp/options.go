// Package rpp finds Deckhouse's registry-packages-proxy and downloads from it.
package rpp

import (
	"crypto/x509"
	"fmt"
	"time"

	"precast.dev/precast/internal/domain/rpp"
)

// Options overrides discovery and trust. The zero value discovers the proxy and verifies it.
type Options struct {
	// Endpoint is used without discovery, probe or published CA.
	Endpoint string
	// CAFile holds certificates to trust at every candidate, in place of the published CA.
	CAFile string
	// Insecure verifies no candidate.
	Insecure bool

	// SystemRoots stands in for the machine's roots, if set.
	SystemRoots *x509.CertPool

	// Tests shorten these.
	headerTimeout, stallTimeout time.Duration
}

// Validate returns an ErrUnsupportedConfiguration for options that no cluster could satisfy.
func (o Options) Validate() error {
	if o.CAFile != "" && o.Insecure {
		return fmt.Errorf("%w: --rpp-ca-file (or D8_RPP_CA_FILE) and --rpp-insecure-skip-tls-verify (or --insecure-skip-tls-verify) exclude each other; drop one",
			ErrUnsupportedConfiguration)
	}
	if o.Endpoint == "" {
		return nil
	}
	if err := rpp.CheckURL(o.Endpoint); err != nil {
		return fmt.Errorf("%w: --rpp-endpoint (or D8_RPP_ENDPOINT) %w", ErrUnsupportedConfiguration, err)
	}
	return nil
}
