package rpptest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// CA signs serving certificates. Servers that share one are the masters of one cluster.
type CA struct {
	PEM  []byte
	root tls.Certificate
}

// NewCA returns an authority that nothing trusts yet.
func NewCA(tb testing.TB) *CA {
	tb.Helper()
	root := issue(tb, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "rpptest " + rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	return &CA{root: root, PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})}
}

func (ca *CA) serving(tb testing.TB) tls.Certificate {
	tb.Helper()
	return issue(tb, &ca.root, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "registry-packages-proxy"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// issue makes a key and its certificate, which signs itself if there is no parent.
func issue(tb testing.TB, parent *tls.Certificate, template *x509.Certificate) tls.Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(tb, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	must(tb, err)
	leaf, err := x509.ParseCertificate(der)
	must(tb, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
