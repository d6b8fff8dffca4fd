package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// pageBytes is how much of a list the proxy holds at a time.
	pageBytes = 16 << 20
	// unpagedFactor multiplies pageBytes for a request with limit=1, since an aggregated API server may ignore limit and send everything.
	unpagedFactor = 32
	// firstLimit is the first limit to try when a list exceeds pageBytes.
	firstLimit = 2000
)

var errTooLarge = newError(http.StatusInsufficientStorage, metav1.StatusReasonInternalError,
	"precast proxy: the list is too large to buffer, and its API server does not paginate it: narrow it with a selector")

// page holds the lists of consecutive namespaces, all read at one resourceVersion.
type page struct {
	merge  *merge
	accept string
	parts  []part
	next   position
	// bytesLeft is what remains of the page's memory budget.
	bytesLeft atomic.Int64
}

// fetchPage reads up to limit items, or all if limit is not positive, and fewer if they exceed the memory budget.
// The first namespace is read alone, because the others are then read at its resourceVersion.
func (m *merge) fetchPage(ctx context.Context, accept string, start position, limit int64) (*page, error) {
	if start.Limit > 0 && (limit <= 0 || start.Limit < limit) {
		limit = start.Limit
	}
	budget := m.proxy.pageBytes
	if limit == 1 {
		budget *= unpagedFactor
	}
	p := &page{merge: m, accept: accept, next: start}
	p.bytesLeft.Store(budget)
	err := p.fetchUpTo(ctx, limit)
	if errors.Is(err, errTooLarge) && limit != 1 {
		if start.Limit = firstLimit; limit > 0 {
			start.Limit = min(max(limit/4, 1), firstLimit)
		}
		return m.fetchPage(ctx, accept, start, limit)
	}
	if used := budget - p.bytesLeft.Load(); used < m.proxy.pageBytes/4 {
		p.next.Limit *= 2 // Grow the limit again, so that a few large objects do not slow the whole list.
	}
	return p, err
}

func (p *page) isLast() bool { return p.next.Index == len(p.merge.set) }

// withFollowing yields this page, and then fetches and yields the remaining pages of the same snapshot.
func (p *page) withFollowing(ctx context.Context) iter.Seq2[*page, error] {
	return func(yield func(*page, error) bool) {
		var err error
		for yield(p, err) && err == nil && !p.isLast() {
			p.parts = nil // Free the items, although the caller may still refer to the page.
			p, err = p.merge.fetchPage(ctx, p.accept, p.next, 0)
		}
	}
}

func (p *page) fetchUpTo(ctx context.Context, limit int64) error {
	if limit <= 0 {
		return p.fetchAll(ctx)
	}
	// Namespaces that are fetched beyond the limit are wasted, so concurrency starts at 1 and doubles while the page has room.
	for width := 1; limit > 0 && !p.isLast(); width = min(2*width, fanOut) {
		parts, err := p.fetchAhead(ctx, width, limit)
		if err != nil {
			return err
		}
		if limit, err = p.fill(ctx, parts, limit); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) fetchAll(ctx context.Context) error {
	for width := 1; !p.isLast(); width = len(p.merge.set) {
		parts, err := p.fetchAhead(ctx, width, 0)
		if err != nil {
			return err
		}
		for _, part := range parts {
			if p.add(part); p.next.Token != "" {
				break
			}
		}
	}
	return nil
}

// fill adds parts while they fit, and returns the room that is left.
func (p *page) fill(ctx context.Context, parts []part, room int64) (int64, error) {
	for i, part := range parts {
		count := int64(len(part.items))
		if count > room && i > 0 {
			// Fetch again with a smaller limit: only the API server can make a continue token within a namespace.
			var err error
			if part, err = p.fetch(ctx, p.next, room); err != nil {
				return 0, err
			}
		}
		p.add(part)
		if room -= count; room <= 0 || p.next.Token != "" {
			return 0, nil
		}
	}
	return room, nil
}

func (p *page) add(part part) {
	p.parts = append(p.parts, part)
	if p.next.Version == 0 {
		p.next.Version = parseVersion(part.Metadata.ResourceVersion)
	}
	if p.next.Token = part.Metadata.Continue; p.next.Token == "" {
		p.next.Index++
	}
}

// fetchAhead reads the next few namespaces at once.
func (p *page) fetchAhead(ctx context.Context, width int, limit int64) ([]part, error) {
	rest := p.merge.set[p.next.Index:]
	return forEachNamespace(ctx, rest[:min(width, len(rest))], func(ctx context.Context, i int) (part, error) {
		if i == 0 {
			return p.fetch(ctx, p.next, limit)
		}
		return p.fetch(ctx, position{Version: p.next.Version, Index: p.next.Index + i}, limit)
	})
}

func (p *page) fetch(ctx context.Context, at position, limit int64) (part, error) {
	m, namespace := p.merge, p.merge.set[at.Index]
	list := m.inNamespace(namespace, p.accept, at.query(limit))
	list.bulk = true
	reply, err := m.proxy.upstream.open(ctx, m.caller, list)
	if err != nil {
		return part{}, err
	}
	defer reply.Body.Close()
	var fetched part
	body, err := p.read(reply.Body)
	if err == nil {
		fetched, err = parsePart(body)
	}
	if err != nil {
		return part{}, fmt.Errorf("list namespace %s: %w", namespace, err)
	}
	fetched.warnings = reply.Header.Values("Warning")
	return fetched, nil
}

func (p position) query(limit int64) url.Values {
	query := url.Values{}
	if limit > 0 {
		query.Set("limit", strconv.FormatInt(limit, 10))
	}
	if p.Token != "" {
		query.Set("continue", p.Token) // The token includes the resourceVersion.
	} else if p.Version != 0 {
		query.Set("resourceVersion", formatVersion(p.Version))
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	return query
}

// read is io.ReadAll limited by the page's memory budget. Pooled buffers halve its allocations.
func (p *page) read(body io.Reader) ([]byte, error) {
	var chunks [][]byte
	for {
		chunk := copyBufferPool.Get().(*copyBuffer)
		defer copyBufferPool.Put(chunk)
		var filled int
		var err error
		for filled < len(chunk) && err == nil {
			var n int
			n, err = body.Read(chunk[filled:])
			filled += n
		}
		chunks = append(chunks, chunk[:filled])
		switch {
		case p.bytesLeft.Add(-int64(filled)) < 0:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			return bytes.Join(chunks, nil), nil
		case err != nil:
			return nil, err
		}
	}
}
