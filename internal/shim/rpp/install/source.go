// Package install puts d8 and its plugins on disk, in d8's own folder layout, from the registry-packages-proxy.
package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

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

// FailsForAll reports whether any other download would meet the same failure.
func (s *Source) FailsForAll(err error) bool {
	return s.connectErr != nil || errors.Is(err, rpp.ErrUnauthorized) || errors.Is(err, rpp.ErrForbidden)
}

func (s *Source) warn(format string, args ...any) {
	fmt.Fprintln(s.Log, "warning:", rpp.Printable(fmt.Sprintf(format, args...)))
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

// release is the manifest that a tag pointed to when it was read. The contract and the download are both
// checked against that manifest, so they match even if the tag moves in between.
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
	parsed := manifest{digest: rpp.Digest(body)}
	if err := json.Unmarshal(body, &parsed); err != nil {
		return manifest{}, fmt.Errorf("manifest %s of %s: %w", reference, image, err)
	}
	return parsed, nil
}

// build returns the digest of the release's manifest for this machine. Like the proxy, it takes the first
// matching entry of an index, and a single image whatever its platform. Its only error is that there is none.
func (r release) build() (string, error) {
	if len(r.Children) == 0 {
		return r.digest, nil
	}
	var others []string
	for _, child := range r.Children {
		builtFor := child.Platform.OS + "-" + child.Platform.Architecture
		if builtFor == platform {
			return child.Digest, nil
		}
		others = append(others, builtFor)
	}
	return "", fmt.Errorf("there is no build for %s, only for %s", platform, rpp.Printable(strings.Join(slices.Compact(others), ", ")))
}

func (s *Source) platformManifest(ctx context.Context, r release) (manifest, error) {
	digest, err := r.build()
	if err != nil || digest == r.digest {
		return r.manifest, err
	}
	return s.manifest(ctx, r.image, digest)
}
