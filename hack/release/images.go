package main

import (
	"bytes"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

var imagePlatforms = []platform{{"linux", "amd64"}, {"linux", "arm64"}}

const (
	// imageUser is a number, which the kubelet needs to confirm runAsNonRoot.
	imageUser = "65532:65532"
	// kustomize and kpt run a function as nobody, by that name.
	passwd = "nobody:x:65534:65534::/:/sbin/nologin\nnonroot:x:65532:65532::/:/sbin/nologin\n"
	group  = "nobody:x:65534:\nnonroot:x:65532:\n"

	rootsPath = "etc/ssl/certs/ca-certificates.crt"
)

func (r release) writeImages() error {
	for _, command := range []string{precast, shim} {
		if err := r.writeImage(command, r.imagePlatforms...); err != nil {
			return err
		}
	}
	return nil
}

// writeImage saves one image of several platforms as an OCI archive.
func (r release) writeImage(command string, platforms ...platform) error {
	var index v1.ImageIndex = empty.Index
	for _, p := range platforms {
		image, err := r.image(command, p)
		if err != nil {
			return err
		}
		entry := v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: entry})
	}
	name := command + ":" + r.version
	named := v1.Descriptor{Annotations: map[string]string{
		"org.opencontainers.image.ref.name": name,
		// containerd imports a name without a host as it is, and then cannot start the image. This is the name that podman gives it.
		"io.containerd.image.name": "localhost/" + name,
	}}
	packed, err := packLayout(mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: named}))
	if err != nil {
		return err
	}
	return r.save(command, "oci.tar", packed)
}

func packLayout(index v1.ImageIndex) ([]byte, error) {
	dir, err := os.MkdirTemp("", "precast-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := layout.Write(dir, index); err != nil {
		return nil, err
	}
	files, err := readFiles(os.DirFS(dir), ".")
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].mode = plain // The library's own modes follow the umask.
	}
	return packTar("", files)
}

func (r release) image(command string, p platform) (v1.Image, error) {
	files, err := r.imageFiles(command, p)
	if err != nil {
		return nil, err
	}
	packed, err := packTarGzip("", files)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + command},
			Env:        []string{"PATH=/"}, // Argo CD's plugin server looks for precast there.
			User:       imageUser,
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":    command,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	base = mutate.ConfigMediaType(mutate.MediaType(base, types.OCIManifestSchema1), types.OCIConfigJSON)
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "make images"}})
}

func (r release) imageFiles(command string, p platform) ([]file, error) {
	built, err := r.build(command, p)
	if err != nil {
		return nil, err
	}
	licence, err := os.ReadFile(filepath.Join(r.root, "LICENSE"))
	if err != nil {
		return nil, err
	}
	files := []file{
		{command, executable, built.binary},
		{"LICENSE", plain, licence},
		{"NOTICES", plain, built.notices},
		{"tmp", fs.ModeDir | fs.ModeSticky | 0o777, nil},
		{"etc", folder, nil},
		{"etc/passwd", plain, []byte(passwd)},
		{"etc/group", plain, []byte(group)},
	}
	if command == shim {
		files = append(files, file{"etc/ssl", folder, nil}, file{"etc/ssl/certs", folder, nil}, file{rootsPath, plain, publicRoots()})
	}
	return files, nil
}

// publicRoots are Mozilla's, as go.mod pins them. PEM cannot say that a root is trusted only up to a date, so those are left out.
func publicRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
