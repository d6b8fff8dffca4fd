// Package pki generates a self-signed CA and a serving certificate, for servers that have no external issuer.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

// clockSkew lets a client whose clock is behind accept a new certificate.
const clockSkew = time.Hour

// Bundle is a serving certificate, its key and the CA that signed it, each in PEM.
type Bundle struct {
	CA, Cert, Key []byte
}

// New makes a CA and a certificate for the given DNS names and IP addresses.
// The CA's key is thrown away, so trusting the CA trusts that one certificate.
func New(name string, hosts []string, validFor time.Duration) (Bundle, error) {
	if len(hosts) == 0 {
		return Bundle{}, errors.New("a serving certificate needs a DNS name or an IP address")
	}
	ca := template(name+" CA", validFor)
	ca.IsCA, ca.MaxPathLenZero, ca.KeyUsage = true, true, x509.KeyUsageCertSign
	authority, err := issue(ca, nil)
	if err != nil {
		return Bundle{}, err
	}

	leaf := template(name, validFor)
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	server, err := issue(leaf, authority)
	if err != nil {
		return Bundle{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.key)
	if err != nil {
		return Bundle{}, err
	}
	return Bundle{
		CA:   EncodeCertificate(authority.cert.Raw),
		Cert: EncodeCertificate(server.cert.Raw),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}, nil
}

// EncodeCertificate turns DER into PEM.
func EncodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func template(name string, validFor time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(validFor),
		BasicConstraintsValid: true,
	}
}

type identity struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue gives the template a new key. Without a signer, the certificate signs itself.
func issue(template *x509.Certificate, signer *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &identity{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	if err != nil {
		return nil, fmt.Errorf("signing the certificate of %s: %w", template.Subject.CommonName, err)
	}
	cert, err := x509.ParseCertificate(der)
	return &identity{cert, key}, err
}
