package proxy

import (
	"context"
	"iter"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// page is the part of a listing that is in memory. The first page is held back, so that a failure in it becomes the
// response's status code. The rest is passed on as it is read.
type page struct {
	*listing
	parts []part
	lease *lease
}

// fetchPage begins a list of up to limit items, or of all if limit is not positive. It waits for memory, which
// the page holds until it is closed, withFollowing ends, or ctx does.
func (m *merge) fetchPage(ctx context.Context, accept string, start position, limit int64) (*page, error) {
	var oldest uint64
	if start == (position{}) {
		oldest = m.oldestVersion()
	}
	begin := func() (*page, error) {
		return m.holdBack(ctx, &listing{merge: m, accept: accept, next: start, limit: limit, versionFirst: m.options.Watch || oldest > 0})
	}
	p, err := begin()
	if err != nil || p.next.Version == 0 || p.next.Version >= oldest {
		return p, err
	}
	p.close()
	if err := m.awaitVersion(ctx, accept, oldest); err != nil {
		return nil, err
	}
	return begin()
}

// awaitVersion lets the API server wait for a resourceVersion that it has not reached, and word the error if it does not.
func (m *merge) awaitVersion(ctx context.Context, accept string, version uint64) error {
	reply, err := m.proxy.upstream.open(ctx, m.caller, m.inNamespace(m.set[0], accept, url.Values{
		"resourceVersion": {formatVersion(version)}, "resourceVersionMatch": {string(metav1.ResourceVersionMatchNotOlderThan)}, "limit": {"1"},
	}))
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

func (m *merge) holdBack(ctx context.Context, l *listing) (*page, error) {
	lease, err := m.proxy.memory.admit(ctx)
	if err != nil {
		return nil, err
	}
	p := &page{listing: l, lease: lease}
	for held := int64(0); !l.done(); {
		next, err := l.read(ctx)
		if err != nil {
			p.close()
			return nil, err
		}
		held += int64(len(next.joined))
		needed := l.versionFirst && l.next.Version == 0 && held <= maxMessageBytes
		if !needed && (held > m.proxy.pageBytes || !lease.cover(held)) {
			p.parts = append(p.parts, next)
			break
		}
		p.parts = append(p.parts, next.clone())
	}
	return p, nil
}

// withFollowing yields this page, and then the rest of the listing, a part at a time. Each is valid until the next.
func (p *page) withFollowing(ctx context.Context) iter.Seq2[*page, error] {
	return func(yield func(*page, error) bool) {
		defer p.close()
		var err error
		for yield(p, err) && err == nil && !p.done() {
			p.parts = make([]part, 1)
			p.lease.repay()
			p.parts[0], err = p.read(ctx)
		}
	}
}

// close frees the items, although a watch may still refer to the page.
func (p *page) close() {
	p.listing.close()
	p.parts = nil
	p.lease.end()
}
