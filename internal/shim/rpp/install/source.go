// Package install puts d8 and its plugins on disk, in d8's own folder layout, from the registry-packages-proxy.
package install

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"

	"precast.dev/precast/internal/shim/rpp"
)

const platform = runtime.GOOS + "-" + runtime.GOARCH

// Source is where releases come from.
type Source struct {
	// Connect is called once, just before the first request.
	Connect func() (*rpp.Client, error)
	// Log receives warnings and progress. Only on a Terminal is progress redrawn.
	Log      io.Writer
	Terminal bool

	connected  *rpp.Client
	connectErr error
}

func (s *Source) client() (*rpp.Client, error) {
	if s.connected == nil && s.connectErr == nil {
		s.connected, s.connectErr = s.Connect()
	}
	return s.connected, s.connectErr
}

// Unreachable reports whether connecting was tried and failed.
func (s *Source) Unreachable() bool { return s.connectErr != nil }

func (s *Source) warn(format string, args ...any) {
	fmt.Fprintln(s.Log, "warning:", printable(fmt.Sprintf(format, args...)))
}

// manifest is an image manifest, or an index of them.
type manifest struct {
	Layers      []descriptor      `json:"layers"`
	Children    []descriptor      `json:"manifests"`
	Annotations map[string]string `json:"annotations"`

	digest string
}

type descriptor struct {
	Digest   string `json:"digest"`
	Size     int64  `json:"size"`
	Platform struct {
		OS           string `json:"os"`
		Architecture string `json:"architecture"`
	} `json:"platform"`
}

// release is what a tag named when it was read. Its contract and its download both answer to
// that one manifest, so a tag that moves meanwhile cannot pair them wrongly.
type release struct {
	image rpp.Image
	Version
	manifest
}

func (s *Source) release(ctx context.Context, image rpp.Image, version Version) (release, error) {
	top, err := s.manifest(ctx, image, version.Tag)
	return release{image, version, top}, err
}

// manifest relies on the client to check the hash of what is asked for by digest.
func (s *Source) manifest(ctx context.Context, image rpp.Image, reference string) (manifest, error) {
	client, err := s.client()
	if err != nil {
		return manifest{}, err
	}
	body, err := client.Manifest(ctx, image, reference)
	if err != nil {
		return manifest{}, err
	}
	parsed := manifest{digest: fmt.Sprintf("sha256:%x", sha256.Sum256(body))}
	if err := json.Unmarshal(body, &parsed); err != nil {
		return manifest{}, fmt.Errorf("manifest %s of %s: %w", reference, image, err)
	}
	return parsed, nil
}

// layer returns what a download must match, once the manifest that the proxy names for it proves to belong to the release.
func (s *Source) layer(ctx context.Context, r release, served string) (descriptor, error) {
	if !r.lists(served) {
		return descriptor{}, fmt.Errorf("the proxy sent manifest %q, which is not the %s build of %s: if the tag has just moved, try again",
			served, platform, r.Tag)
	}
	build, err := s.manifest(ctx, r.image, served)
	switch {
	case err != nil:
		return descriptor{}, err
	case build.digest != served:
		return descriptor{}, fmt.Errorf("manifest %q has the digest %s", served, build.digest)
	case len(build.Layers) == 0:
		return descriptor{}, fmt.Errorf("manifest %s has no layers", served)
	}
	return build.Layers[len(build.Layers)-1], nil
}

func (m manifest) lists(digest string) bool {
	if len(m.Children) == 0 {
		return digest == m.digest
	}
	return slices.ContainsFunc(m.Children, func(child descriptor) bool {
		return child.Digest == digest && child.Platform.OS+"-"+child.Platform.Architecture == platform
	})
}
