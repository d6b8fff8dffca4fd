// Package rpptest serves the routes of the registry-packages-proxy over TLS on loopback, for tests.
package rpptest

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Options says how a server differs from one with its own CA that lets everyone in.
type Options struct {
	CA *CA
	// RequestClientCertificate asks for one in the handshake, and neither requires nor verifies it.
	RequestClientCertificate bool
	// Authorize returns the status for a request under /v1/images/; 200 lets it through.
	Authorize func(*http.Request) int
}

// Faults are the ways in which a server misbehaves. The zero value has none.
type Faults struct {
	// CutDownload drops the connection halfway through a pull.
	CutDownload bool
	// WrongDigest sends a valid archive that is not the layer which the manifest names.
	WrongDigest bool
	// WrongManifest changes the bytes of manifests that are asked for by digest.
	WrongManifest bool
	// ContentDigest replaces the Docker-Content-Digest of a pull.
	ContentDigest string
	// NoContentDigest leaves that header out.
	NoContentDigest bool
	// Redirect answers every request, probes included, with a 307 to this URL plus the path.
	Redirect string
}

// Request is what a server saw of one request.
type Request struct {
	Path               string
	Header             http.Header
	ClientCertificates []*x509.Certificate
}

// Server is one proxy. Its methods may be called while it serves.
type Server struct {
	URL  string // https://127.0.0.1:PORT
	Addr string // 127.0.0.1:PORT, as the ConfigMap publishes it

	tb      testing.TB
	options Options
	http    *httptest.Server

	mu          sync.Mutex
	ca          *CA
	certificate tls.Certificate
	faults      Faults
	requests    []Request
	images      map[string]*repository
}

// Start runs a server until the test ends.
func Start(tb testing.TB, options Options) *Server {
	tb.Helper()
	if options.CA == nil {
		options.CA = NewCA(tb)
	}
	s := &Server{tb: tb, options: options, images: map[string]*repository{}}
	s.ca, s.certificate = options.CA, options.CA.serving(tb)
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0) // Tests fail handshakes on purpose.
	s.http.EnableHTTP2 = true
	s.http.TLS = &tls.Config{GetConfigForClient: s.tlsConfig}
	s.http.StartTLS()
	s.URL, s.Addr = s.http.URL, s.http.Listener.Addr().String()
	tb.Cleanup(s.Close)
	return s
}

func (s *Server) tlsConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	config := &tls.Config{
		Certificates:           []tls.Certificate{s.certificate},
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true, // A resumed session would hide a rotation.
	}
	if s.options.RequestClientCertificate {
		config.ClientAuth = tls.RequestClientCert
	}
	return config, nil
}

// Close stops the server, after which its address refuses connections.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// CA returns, as PEM, the root of the certificate that is served now.
func (s *Server) CA() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ca.PEM
}

// Rotate serves a certificate from a new CA, which it returns as PEM. Like a restart, it drops open connections.
func (s *Server) Rotate() []byte {
	ca := NewCA(s.tb)
	certificate := ca.serving(s.tb)
	s.mu.Lock()
	s.ca, s.certificate = ca, certificate
	s.mu.Unlock()
	s.http.CloseClientConnections()
	return ca.PEM
}

// SetFaults replaces the server's faults.
func (s *Server) SetFaults(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) record(r *http.Request) Faults {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, Request{Path: r.URL.Path, Header: r.Header.Clone(), ClientCertificates: r.TLS.PeerCertificates})
	return s.faults
}
