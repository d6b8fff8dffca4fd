// Package proxy answers cluster-wide lists and watches from the namespaces
// that the caller may read.
//
// Every request goes to the API server with the caller's own credential. Only
// when the server forbids a cluster-wide list or watch of a namespaced kind
// does the proxy ask each namespace in turn and merge the replies. All that is
// needed to go on later travels in the resource version and the continue token,
// so any replica can serve any request. Only a watch from an object's resource
// version needs the replica that sent the object.
package proxy

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
)

// Proxy is an http.Handler in front of an API server.
type Proxy struct {
	upstream   *upstream
	candidates *candidates
	kinds      *cache.LRUExpireCache
	sets       *cache.LRUExpireCache
	history    *history
	memory     *memory
	metrics    *metrics
	log        *slog.Logger

	ownNamespaces    bool
	recheck          time.Duration
	bookmarkInterval time.Duration
	stallTimeout     time.Duration
	pageBytes        int64

	draining context.Context
	drain    context.CancelFunc
}

const cacheEntries = 4096

// New returns a Proxy. Its watch on Namespaces, if any, runs until ctx ends.
func New(ctx context.Context, opts Options) (*Proxy, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	p := &Proxy{
		kinds:            cache.NewLRUExpireCache(cacheEntries),
		sets:             cache.NewLRUExpireCache(cacheEntries),
		history:          newHistory(historyBytes, clock.RealClock{}),
		metrics:          newMetrics(opts.Registerer),
		log:              cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		ownNamespaces:    opts.OwnNamespaces,
		recheck:          opts.Recheck,
		bookmarkInterval: cmp.Or(opts.BookmarkInterval, time.Minute),
		stallTimeout:     15 * time.Second,
		pageBytes:        pageBytes,
	}
	p.memory = newMemory(maxLists, p.metrics.waiting)
	var err error
	if p.upstream, err = newUpstream(opts.Upstream); err != nil {
		return nil, fmt.Errorf("connect to the API server: %w", err)
	}
	if p.candidates, err = newCandidates(ctx, opts); err != nil {
		return nil, err
	}
	p.draining, p.drain = context.WithCancel(context.Background())
	return p, nil
}

// Ready reports whether the proxy knows its namespaces and is not draining.
func (p *Proxy) Ready() bool {
	return p.draining.Err() == nil && p.candidates.known()
}

// Drain ends open and later watches cleanly, merged ones with a last bookmark.
// It does not wait for them; other requests are served as before.
func (p *Proxy) Drain() { p.drain() }

// ServeHTTP passes a request through, and merges it if that is forbidden.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.answerReview(w, r) {
		return
	}
	req, mergeable := parseRequest(r)
	if !mergeable {
		p.passThrough(w, r, nil)
		return
	}
	var m *merge
	p.passThrough(w, req.clusterWide(), func(status int) (err error) {
		if m, err = p.mergeIfForbidden(r.Context(), req, status); m != nil {
			return errIntercepted
		}
		return err
	})
	if m != nil {
		m.serve(w)
	}
}
