package rpp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

const (
	mebibyte        = 1 << 20
	maxTagsSize     = 4 * mebibyte
	maxManifestSize = 1 * mebibyte
	// maxLayerSize limits a compressed layer. It equals the limit on the unpacked archive, which is normally the larger.
	maxLayerSize = 1024 * mebibyte

	manifestTypes = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, " +
		"application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json"
)

// Client talks to one endpoint of the proxy as the kubeconfig's user. It is safe for concurrent use.
type Client struct {
	config   *rest.Config
	opts     Options
	verifier *verifier
	source   Source
	endpoint string

	mu sync.Mutex
	// http is cached, and trusts the published CA in bundle. It is rebuilt when that CA rotates.
	http   *http.Client
	bundle string
}

// Download is an image's last layer, as stored and not yet verified. The caller closes Body.
type Download struct {
	Body io.ReadCloser
	// ManifestDigest names the manifest that the proxy took the layer from. It is empty if the proxy did not say.
	ManifestDigest string
}

// Tags returns an image's tags as the registry lists them. Any that CheckTag refuses is left out.
func (c *Client) Tags(ctx context.Context, image Image) ([]string, error) {
	content, err := c.read(ctx, image, "tags", "application/json", maxTagsSize)
	if err != nil {
		return nil, err
	}
	var list struct {
		Tags []string `json:"tags"`
	}
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, fmt.Errorf("GET %s: the reply is not a list of tags: %w", c.address(image, "tags"), err)
	}
	return slices.DeleteFunc(list.Tags, func(tag string) bool { return CheckTag(tag) != nil }), nil
}

// Manifest returns a manifest or an index. One that is asked for by digest is checked against it.
func (c *Client) Manifest(ctx context.Context, image Image, tagOrDigest string) ([]byte, error) {
	check, isDigest := CheckTag, strings.Contains(tagOrDigest, ":")
	if isDigest {
		check = checkDigest
	}
	if err := check(tagOrDigest); err != nil {
		return nil, err
	}
	route := "manifests/" + tagOrDigest
	content, err := c.read(ctx, image, route, manifestTypes, maxManifestSize)
	if err != nil || !isDigest {
		return content, err
	}
	if digest := Digest(content); digest != tagOrDigest {
		return nil, fmt.Errorf("GET %s: the content has digest %s, not %s", c.address(image, route), digest, tagOrDigest)
	}
	return content, nil
}

// Pull starts a download for a platform such as linux-amd64.
func (c *Client) Pull(ctx context.Context, image Image, tag, platform string) (*Download, error) {
	if err := cmp.Or(CheckTag(tag), checkPlatform(platform)); err != nil {
		return nil, err
	}
	route := "images/" + tag + "?platform=" + platform
	reply, err := c.get(ctx, image, route, "application/x-gzip", maxLayerSize)
	if err != nil {
		return nil, err
	}
	digest := reply.Header.Get("Docker-Content-Digest")
	if err := checkDigest(digest); digest != "" && err != nil {
		reply.Body.Close()
		return nil, fmt.Errorf("GET %s: header Docker-Content-Digest: %w", c.address(image, route), err)
	}
	return &Download{Body: reply.Body, ManifestDigest: digest}, nil
}

func (c *Client) address(image Image, route string) string {
	return c.endpoint + "/v1/images/" + string(image) + "/" + route
}

func (c *Client) read(ctx context.Context, image Image, route, accept string, limit int64) ([]byte, error) {
	reply, err := c.get(ctx, image, route, accept, limit)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", c.address(image, route), err)
	}
	return content, nil
}

// get returns a reply of status 200, whose body fails beyond the limit or when it stalls.
func (c *Client) get(ctx context.Context, image Image, route, accept string, limit int64) (*http.Response, error) {
	if err := image.check(); err != nil {
		return nil, err
	}
	address := c.address(image, route)
	ctx, abort := context.WithCancel(ctx)
	reply, err := c.send(ctx, address, accept)
	if err != nil {
		abort()
		if isCertificateFailure(err) && c.source == SourceExplicit && !c.verifier.isPinned() {
			return nil, fmt.Errorf("GET %s: %w.\n%s", address, err, explicitTrustHint)
		}
		return nil, fmt.Errorf("GET %s: %w", address, err)
	}
	reply.Body = bounded(reply.Body, limit, cmp.Or(c.opts.stallTimeout, stallTimeout), abort)
	if reply.StatusCode != http.StatusOK {
		defer reply.Body.Close()
		return nil, statusError(address, reply)
	}
	if reply.ContentLength > limit {
		reply.Body.Close()
		return nil, fmt.Errorf("GET %s: %w", address, tooLarge(limit))
	}
	return reply, nil
}

func (c *Client) send(ctx context.Context, address, accept string) (reply *http.Response, err error) {
	err = c.verifier.withRotation(ctx, c.source, func(bundle string) error {
		client, err := c.httpFor(bundle)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Accept", accept)
		reply, err = client.Do(request) //nolint:bodyclose // The caller closes it.
		return withoutURL(err)
	})
	return reply, err
}

func (c *Client) httpFor(bundle string) (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.http != nil && c.bundle == bundle {
		return c.http, nil
	}
	tlsConfig, err := c.verifier.tlsConfig(bundle)
	if err != nil {
		return nil, err
	}
	t, err := authenticated(c.config, anonymousTransport(c.config, tlsConfig, c.opts))
	if err != nil {
		return nil, err
	}
	c.http, c.bundle = withoutRedirects(t), bundle
	return c.http, nil
}
