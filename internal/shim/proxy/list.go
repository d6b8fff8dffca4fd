package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveList fetches the whole page before it writes, so that a failure in any
// namespace fails the list.
func (m *merge) serveList(ctx context.Context, w *impatientWriter) error {
	defer prometheus.NewTimer(m.proxy.metrics.lists).ObserveDuration()
	page, err := m.requestedPage(ctx)
	if m.recent && (apierrors.IsForbidden(err) || isExpired(err)) {
		if m.set, err = m.proxy.reviewSet(ctx, m.request); err == nil {
			page, err = m.requestedPage(ctx)
		}
	}
	if err != nil {
		return err
	}
	m.writeList(w, page)
	return nil
}

func (m *merge) requestedPage(ctx context.Context) (*page, error) {
	start, err := m.listStart()
	if err != nil {
		return nil, err
	}
	return m.fetchPage(ctx, m.format.accept, start, m.options.Limit)
}

// listStart takes a fresh snapshot for every version that is only a lower bound.
func (m *merge) listStart() (position, error) {
	text := m.options.ResourceVersion
	version := parseVersion(text)
	switch {
	case m.options.Continue != "":
		return decodePosition(m.options.Continue, m.set)
	case version == 0 && text != "" && text != "0" && !m.hasCursor():
		return position{}, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", text))
	case m.options.ResourceVersionMatch != metav1.ResourceVersionMatchExact:
		return position{}, nil
	case m.hasCursor():
		return position{}, errInexact
	}
	return position{Version: version}, nil
}

func (m *merge) writeList(w *impatientWriter, page *page) {
	first := m.format.emptyList()
	if len(page.parts) > 0 {
		first = page.parts[0]
	}
	metadata := metav1.ListMeta{ResourceVersion: cursorAt(page.next.Version, m.set).encode(m.set)}
	if page.next.Index < len(m.set) {
		metadata.Continue = page.next.encode(m.set)
	}
	head := fmt.Appendf(opening(first.TypeMeta), `"metadata":%s,`, marshal(metadata))
	if isTable(first.TypeMeta) {
		head = fmt.Appendf(head, `"columnDefinitions":%s,"rows":[`, orNull(first.columns))
	} else {
		head = append(head, `"items":[`...)
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header()["Warning"] = first.warnings
	w.send(head)
	var comma []byte
	for _, part := range page.parts {
		if part.items != nil {
			w.send(comma, inside(part.items))
			comma = []byte(",")
		}
	}
	w.send([]byte("]}\n"))
}

// page is a run of parts from one snapshot.
type page struct {
	merge  *merge
	accept string
	parts  []part
	next   position
	bytes  atomic.Int64
}

// fetchPage reads up to limit items, or all if limit is not positive. The first
// namespace is read alone, as its version fixes the snapshot.
func (m *merge) fetchPage(ctx context.Context, accept string, start position, limit int64) (*page, error) {
	p := &page{merge: m, accept: accept, next: start}
	if limit <= 0 {
		return p, p.fetchAll(ctx)
	}
	// Reading ahead wastes what does not fit, so it widens only while it fits.
	for width := 1; limit > 0 && p.next.Index < len(m.set); width = min(2*width, fanOut) {
		parts, err := p.fetchAhead(ctx, width, limit)
		if err != nil {
			return nil, err
		}
		if limit, err = p.fill(ctx, parts, limit); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *page) fetchAll(ctx context.Context) error {
	for width := 1; p.next.Index < len(p.merge.set); width = len(p.merge.set) {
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
		count, err := part.count()
		if err == nil && count > room && i > 0 {
			// Only the server can make the token for a cut within a namespace.
			part, err = p.fetch(ctx, p.next, room)
		}
		if err != nil {
			return 0, err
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
		p.next.Version = parseVersion(part.metadata.ResourceVersion)
	}
	if p.next.Token = part.metadata.Continue; p.next.Token == "" {
		p.next.Index++
	}
}

// fetchAhead reads the next few namespaces at once.
func (p *page) fetchAhead(ctx context.Context, width int, limit int64) ([]part, error) {
	rest := p.merge.set[p.next.Index:]
	return each(ctx, rest[:min(width, len(rest))], func(ctx context.Context, i int) (part, error) {
		if i == 0 {
			return p.fetch(ctx, p.next, limit)
		}
		return p.fetch(ctx, position{Version: p.next.Version, Index: p.next.Index + i}, limit)
	})
}

func (p *page) fetch(ctx context.Context, at position, limit int64) (part, error) {
	m, namespace := p.merge, p.merge.set[at.Index]
	list := m.in(namespace, p.accept, at.query(limit))
	list.bulk = true
	reply, err := m.proxy.upstream.open(ctx, m.caller, list)
	if err != nil {
		return part{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.TeeReader(reply.Body, (*budget)(p)))
	if err != nil {
		return part{}, fmt.Errorf("list namespace %s: %w", namespace, err)
	}
	fetched, err := parsePart(body)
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
		query.Set("continue", p.Token) // It holds the version.
	} else if p.Version != 0 {
		query.Set("resourceVersion", formatVersion(p.Version))
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	return query
}

// budget is a writer that fails once a page has taken too much memory.
type budget page

func (b *budget) Write(data []byte) (int, error) {
	if most := b.merge.proxy.maxListBytes; b.bytes.Add(int64(len(data))) > most {
		return 0, newError(http.StatusInsufficientStorage, metav1.StatusReasonInternalError,
			fmt.Sprintf("precast proxy: the merged list exceeds %d MiB: ask for pages with limit, or narrow it with a selector", most>>20))
	}
	return len(data), nil
}
