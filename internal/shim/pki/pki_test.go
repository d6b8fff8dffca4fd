package pki

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"
)

func TestCertificateIsValidForItsHostsCAAndTime(t *testing.T) {
	hosts := []string{"127.0.0.1", "::1", "hook.precast.svc"}
	generate := func() Bundle {
		bundle, err := New("test", hosts, 24*time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		return bundle
	}
	own, other := generate(), generate()
	pair, err := tls.X509KeyPair(own.Cert, own.Key)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, host string
		ca         []byte
		after      time.Duration
		valid      bool
	}{
		{"IPv4", hosts[0], own.CA, 0, true},
		{"IPv6", hosts[1], own.CA, 0, true},
		{"DNS name", hosts[2], own.CA, 0, true},
		{"a slow clock", hosts[0], own.CA, -30 * time.Minute, true},
		{"another name", "other.precast.svc", own.CA, 0, false},
		{"another CA", hosts[0], other.CA, 0, false},
		{"expired", hosts[0], own.CA, 25 * time.Hour, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(c.ca)
			_, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: c.host, Roots: roots, CurrentTime: time.Now().Add(c.after)})
			if (err == nil) != c.valid {
				t.Errorf("got error %v, want valid = %t", err, c.valid)
			}
		})
	}
}

func TestNoHostIsRefused(t *testing.T) {
	if _, err := New("test", nil, time.Hour); err == nil {
		t.Error("got a certificate that is valid for nothing")
	}
}
