package webhook

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/shim/pki"
)

// keyring is the content of the shared Secret, in PEM.
type keyring struct {
	// trusted is the CA bundle: the CA of current and, around a rotation, that of the previous or the next key pair.
	trusted       []byte
	current, next keyPair
}

type keyPair struct{ cert, key []byte }

func (k *keyring) fields() map[string]*[]byte {
	return map[string]*[]byte{
		"ca.crt":          &k.trusted,
		corev1.TLSCertKey: &k.current.cert, corev1.TLSPrivateKeyKey: &k.current.key,
		"next.crt": &k.next.cert, "next.key": &k.next.key,
	}
}

func readKeyring(secret *corev1.Secret) (k keyring) {
	for key, field := range k.fields() {
		*field = secret.Data[key]
	}
	return k
}

// writeTo stores the keyring in the Secret, keeps its other keys, and reports whether it changed.
func (k *keyring) writeTo(secret *corev1.Secret) (changed bool) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, field := range k.fields() {
		changed = changed || !slices.Equal(secret.Data[key], *field)
		if secret.Data[key] = *field; len(*field) == 0 {
			delete(secret.Data, key)
		}
	}
	return changed
}

// verify returns a pair's chain, leaf first, or nil if an API server that trusts the keyring would refuse it.
func (k *keyring) verify(pair keyPair, host string, now time.Time) []*x509.Certificate {
	parsed, err := tls.X509KeyPair(pair.cert, pair.key)
	if err != nil {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(k.trusted)
	chains, err := parsed.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now})
	if err != nil {
		return nil
	}
	return chains[0]
}

// advance performs the next step of certificate rotation, if one is due. settled means that API servers have had time to load the CA bundle.
func (k *keyring) advance(host string, now time.Time, settled bool) error {
	current, hasNext := k.verify(k.current, host, now), k.verify(k.next, host, now) != nil
	switch {
	case hasNext && (settled || current == nil):
		k.current, k.next = k.next, keyPair{}
	case current == nil:
		fresh, err := pki.New(commonName, []string{host}, certificateLife)
		*k = keyring{trusted: fresh.CA, current: keyPair{fresh.Cert, fresh.Key}}
		return err
	case !hasNext && current[0].NotAfter.Sub(now) < renewBefore:
		fresh, err := pki.New(commonName, []string{host}, certificateLife)
		authority := pki.EncodeCertificate(current[len(current)-1].Raw)
		k.trusted, k.next = slices.Concat(authority, fresh.CA), keyPair{fresh.Cert, fresh.Key}
		return err
	}
	return nil
}
