// Package sidecar writes the files that make a pod's other containers trust the proxy. Package domain/scope defines their paths.
package sidecar

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/shim/pki"
)

// validity outlasts any pod, because a client may read its CA only once.
const validity = 10 * 365 * 24 * time.Hour

// Dirs are the mount points of the sidecar's volumes.
type Dirs struct {
	Private, Shared, Projected string
}

// KeyPairFile returns the file with the certificate, its CA and its key. They share one file so that they are replaced atomically.
func (d Dirs) KeyPairFile() string { return filepath.Join(d.Private, "tls.pem") }

// Prepare makes a key pair for host, unless an earlier run left one, and fills the shared folder.
func (d Dirs) Prepare(host string, cluster *rest.Config) error {
	cluster = rest.CopyConfig(cluster)
	if err := rest.LoadTLSFiles(cluster); err != nil {
		return fmt.Errorf("reading the cluster's CA: %w", err)
	}
	ca, err := d.ensureKeyPair(host)
	if err != nil {
		return err
	}
	if err := d.share(slices.Concat(ca, cluster.CAData)); err != nil {
		return fmt.Errorf("%w: mount a writable emptyDir at %s", err, d.Shared)
	}
	return nil
}

// ensureKeyPair returns the CA. It never replaces a key pair: the running controller trusts only that one.
func (d Dirs) ensureKeyPair(host string) ([]byte, error) {
	path := d.KeyPairFile()
	pair, err := tls.LoadX509KeyPair(path, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.createKeyPair(host)
	case err != nil:
		return nil, fmt.Errorf("%s: %w: delete the pod to get a new key", path, err)
	}
	return pki.EncodeCertificate(pair.Certificate[len(pair.Certificate)-1]), nil
}

func (d Dirs) createKeyPair(host string) ([]byte, error) {
	bundle, err := pki.New(scope.ContainerName, []string{host}, validity)
	if err != nil {
		return nil, err
	}
	if err := writeFile(d.KeyPairFile(), slices.Concat(bundle.Cert, bundle.CA, bundle.Key), 0o600); err != nil {
		return nil, fmt.Errorf("%w: mount a writable emptyDir at %s", err, d.Private)
	}
	return bundle.CA, nil
}

// share writes ca.crt to the shared folder, and symlinks the token and namespace there: a copy of the token would expire.
func (d Dirs) share(authorities []byte) error {
	for _, name := range []string{scope.TokenFile, scope.NamespaceFile} {
		link := func(path string) error { return os.Symlink(filepath.Join(d.Projected, name), path) }
		if err := replace(filepath.Join(d.Shared, name), link); err != nil {
			return err
		}
	}
	return writeFile(filepath.Join(d.Shared, scope.CAFile), authorities, 0o644)
}

// writeFile sets the mode whatever the umask, since the controller runs as another user.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	return replace(path, func(path string) error {
		if err := os.WriteFile(path, content, mode); err != nil {
			return err
		}
		return os.Chmod(path, mode)
	})
}

// replace is atomic, since the controller keeps reading while the sidecar restarts.
func replace(path string, create func(path string) error) error {
	next := path + ".new"
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := create(next); err != nil {
		return err
	}
	return os.Rename(next, path)
}
