package warmer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"precast.dev/precast/internal/domain/admission/warmerconfig"
)

const (
	fetchTimeout     = 2 * time.Minute
	maxManifestBytes = 4 << 20
	manifestTypes    = "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, " +
		"application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
)

type registry struct {
	client         *http.Client
	user, password string
}

// index lists an image's platforms. The manifest of a single-platform image lists none.
type index struct {
	Manifests []struct {
		Digest   string
		Platform struct{ OS, Architecture string }
	}
}

// warm asks for an image's manifests, which makes a proxy cache pull the image.
func (r registry) warm(ctx context.Context, cache *warmerconfig.ProxyCache, image string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	platforms, err := r.get(ctx, cache.URL(cache.ReplacementOCI, image))
	if err != nil || cache.ReplacementArch == "" || len(platforms.Manifests) == 0 {
		return err
	}
	for _, manifest := range platforms.Manifests {
		if manifest.Platform.OS == cache.TargetOS && manifest.Platform.Architecture == cache.TargetArch {
			_, err := r.get(ctx, strings.ReplaceAll(cache.URL(cache.ReplacementArch, image), warmerconfig.DigestPlaceholder, manifest.Digest))
			return err
		}
	}
	return fmt.Errorf("the image has no manifest for %s/%s", cache.TargetOS, cache.TargetArch)
}

func (r registry) get(ctx context.Context, url string) (index, error) {
	var found index
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return found, err
	}
	request.SetBasicAuth(r.user, r.password)
	request.Header.Set("Accept", manifestTypes)
	response, err := r.client.Do(request)
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return found, fmt.Errorf("GET %s: %s", request.URL.Redacted(), response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxManifestBytes)).Decode(&found); err != nil {
		return found, fmt.Errorf("GET %s: not a manifest: %w", request.URL.Redacted(), err)
	}
	return found, nil
}
