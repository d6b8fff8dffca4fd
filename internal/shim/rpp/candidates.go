package rpp

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/rpp"
)

// Source says where a candidate's address came from.
type Source string

// The discovered sources are in order of preference.
const (
	SourceExplicit Source = "explicit"
	SourceMaster   Source = "master"
	SourcePublic   Source = "public"
	SourcePod      Source = "pod"
)

// Outcome says what became of a candidate.
type Outcome string

const (
	// Chosen is the one that requests go to.
	Chosen Outcome = "chosen"
	// Answered is a candidate that responded, but is not the most preferred one.
	Answered Outcome = "answered"
	// Silent had neither answered nor failed when the choice was made.
	Silent Outcome = "silent"
	// Failed has an unusable address or CA, or met a network or TLS failure.
	Failed Outcome = "failed"
)

// Candidate is a possible address of the proxy.
type Candidate struct {
	Source   Source  `json:"source"`
	Endpoint string  `json:"endpoint"`
	Trust    Trust   `json:"trust"`
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason,omitempty"`

	// err is why it failed. If it is set from the start, the candidate is never contacted.
	err error
}

func (c Candidate) failsCAFile() bool {
	_, isUntrusted := errors.AsType[x509.UnknownAuthorityError](c.err)
	return isUntrusted && c.Source == SourceMaster && c.Trust == TrustCAFile
}

func (f *finder) add(source Source, endpoint string) {
	candidate := Candidate{Source: source, Endpoint: strings.TrimRight(endpoint, "/"), Trust: f.verifier.trust(f.verifier.bundle(source))}
	if err := rpp.CheckURL(endpoint); err != nil {
		candidate.Endpoint, candidate.err = redacted(endpoint), fmt.Errorf("the address %w", err)
	} else if source == SourceMaster && strings.Contains(strings.TrimPrefix(candidate.Endpoint, "https://"), "/") {
		candidate.err = fmt.Errorf("key %s of %s must list HOST:PORT, without a scheme or path", rpp.KeyEndpoints, configMapRef)
	}
	f.report.Candidates = append(f.report.Candidates, candidate)
}

// redacted drops the parts of a refused address that may hold a secret.
func redacted(endpoint string) string {
	if at := strings.LastIndex(endpoint, "@"); at >= 0 {
		endpoint = "..." + endpoint[at:]
	}
	if query := strings.IndexAny(endpoint, "?#"); query >= 0 {
		endpoint = endpoint[:query+1] + "..."
	}
	return Printable(endpoint)
}

// listCandidates collects the candidates from the cluster, in order of preference: masters, the public endpoint, then ready pods.
func (f *finder) listCandidates(ctx context.Context, c *cluster) error {
	published, err := c.published(ctx)
	if err == nil && len(published.Endpoints) == 0 {
		err = GapError{configMapRef, "lists no master"}
	}
	if err := f.recordGap(err); err != nil {
		return err
	}
	f.verifier.publish(published.CA)
	for _, endpoint := range published.Endpoints {
		f.add(SourceMaster, "https://"+bracketed(endpoint))
	}

	if published.PublicEndpoint != "" {
		f.add(SourcePublic, published.PublicEndpoint)
	} else if host, err := c.ingressHost(ctx); err == nil {
		f.add(SourcePublic, "https://"+host)
	} else if err := f.recordGap(err); err != nil {
		return err
	}

	addresses, err := c.podIPs(ctx)
	for _, address := range addresses {
		f.add(SourcePod, "https://"+net.JoinHostPort(address, strconv.Itoa(rpp.DefaultPort)))
	}
	return f.recordGap(err)
}

// recordGap adds a GapError to the report and returns nil. Any other error is returned, and ends discovery.
func (f *finder) recordGap(err error) error {
	if gap, isGap := errors.AsType[GapError](err); isGap {
		f.report.Gaps = append(f.report.Gaps, Gap(gap))
	} else if err != nil {
		return discoveryError(err)
	}
	return nil
}

// bracketed repairs an IPv6 endpoint as Deckhouse publishes it, joined to its port by a bare colon.
func bracketed(endpoint string) string {
	if colon := strings.LastIndex(endpoint, ":"); colon >= 0 {
		if address, err := netip.ParseAddr(endpoint[:colon]); err == nil {
			return net.JoinHostPort(address.String(), endpoint[colon+1:])
		}
	}
	return endpoint
}
