package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"golang.org/x/sync/errgroup"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	// fanOut is the most concurrent upstream requests that are made for one client request.
	fanOut = 16
	// maxReplayBytes is the API server's own limit on a request's body.
	maxReplayBytes = 3 << 20
	// watchWindow is the HTTP/2 flow-control window of each upstream stream of a merged watch.
	watchWindow = 128 << 10
)

// upstream reaches the API server and holds no credential.
type upstream struct {
	base    *url.URL
	shared  http.RoundTripper
	watches http.RoundTripper
	http1   http.RoundTripper
}

func newUpstream(config *rest.Config) (*upstream, error) {
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	anonymous := rest.AnonymousClientConfig(config)
	anonymous.DisableCompression = true
	shared, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	watches, err := watchTransport(*anonymous)
	if err != nil {
		return nil, err
	}
	anonymous.NextProtos = []string{"http/1.1"} // HTTP/2 has no upgrades.
	http1, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	return &upstream{base: base, shared: shared, watches: watches, http1: http1}, nil
}

// watchTransport returns a transport with a small HTTP/2 window. The default would buffer up to 4 MiB for each namespace.
func watchTransport(config rest.Config) (http.RoundTripper, error) {
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment // With Proxy set, client-go does not share the transport, so it is safe to change.
	}
	outer, err := rest.TransportFor(&config)
	for inner := outer; ; {
		switch t := inner.(type) {
		case utilnet.RoundTripperWrapper:
			inner = t.WrappedRoundTripper()
			continue
		case *http.Transport:
			t.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: watchWindow}
		}
		return outer, err
	}
}

func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	// The server closes an HTTP/2 connection on which a request is anonymous.
	if isUpgrade(r) || r.Header.Get("Authorization") == "" {
		return u.http1.RoundTrip(r)
	}
	r, err := replayable(r)
	if err != nil {
		return nil, err
	}
	return u.shared.RoundTrip(r)
}

// replayable buffers the body, so that the transport can retry if the server closes the connection before it processes the
// request. Callers share connections, so one caller's expired token would otherwise fail another's write.
func replayable(r *http.Request) (*http.Request, error) {
	if r.GetBody != nil || r.ContentLength <= 0 || r.ContentLength > maxReplayBytes {
		return r, nil
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	copied := *r
	copied.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	copied.Body, err = copied.GetBody()
	return &copied, err
}

// call is a request that the proxy makes on a caller's behalf.
type call struct {
	path   string
	query  url.Values
	accept string
	body   []byte // makes it a POST
	bulk   bool   // the reply is large, which costs the server less over HTTP/1.1
}

// open returns a successful reply, or the server's Status as an error.
func (u *upstream) open(ctx context.Context, who caller, c call) (*http.Response, error) {
	target := u.base.JoinPath(c.path)
	target.RawQuery = c.query.Encode()
	method, header := http.MethodGet, who.header.Clone()
	header.Set("Accept", c.accept)
	if c.body != nil {
		method = http.MethodPost
		header.Set("Content-Type", jsonType)
	}
	r, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	r.Header = header
	send := u.RoundTrip
	if c.bulk {
		send = u.http1.RoundTrip
	} else if isWatch(r) {
		send = u.watches.RoundTrip
	}
	reply, err := send(r)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		defer reply.Body.Close()
		return nil, replyError(reply)
	}
	return reply, nil
}

// decode reads a small JSON reply into a value.
func (u *upstream) decode(ctx context.Context, who caller, c call, into any) error {
	c.accept = cmp.Or(c.accept, jsonType)
	reply, err := u.open(ctx, who, c)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxMessageBytes))
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", c.path, err)
	}
	return nil
}

// forEachNamespace calls ask for all namespaces concurrently, and returns the results in order. The first error cancels the rest.
func forEachNamespace[T any](ctx context.Context, namespaces []string, ask func(ctx context.Context, i int) (T, error)) ([]T, error) {
	answers := make([]T, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fanOut)
	for i := range namespaces {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				answers[i], err = ask(ctx, i)
			}
			return err
		})
	}
	return answers, group.Wait()
}
