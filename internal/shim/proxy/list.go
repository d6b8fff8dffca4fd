package proxy

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveList writes nothing until it has the first page. If the list fails after that, its response is aborted.
func (m *merge) serveList(ctx context.Context, w *deadlineWriter) error {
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
	if err := m.writeList(ctx, w, page); err != nil {
		m.proxy.abort(m.http, err)
	}
	return nil
}

func (m *merge) requestedPage(ctx context.Context) (*page, error) {
	start, err := m.listStart()
	if err != nil {
		return nil, err
	}
	return m.fetchPage(ctx, m.format.accept, start, m.options.Limit)
}

// listStart returns where the list begins. A resourceVersion without resourceVersionMatch=Exact is only a lower bound, so it gets a new snapshot.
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
		return position{}, errExactFromCursor
	}
	return position{Version: version}, nil
}

// oldestVersion returns the lower bound that the request sets for a new snapshot, or 0.
func (m *merge) oldestVersion() uint64 {
	if reached, _ := decodeCursor(m.options.ResourceVersion, m.set); len(reached) > 0 {
		return slices.Max(reached)
	}
	return parseVersion(m.options.ResourceVersion)
}

func (m *merge) writeList(ctx context.Context, w *deadlineWriter, first *page) error {
	metadata := func() metav1.ListMeta {
		meta := metav1.ListMeta{ResourceVersion: cursorAt(first.next.Version, m.set).encode(m.set)}
		if !first.isLast() {
			meta.Continue = first.next.encode(m.set)
		}
		return meta
	}
	envelope := m.format.emptyList()
	if len(first.parts) > 0 {
		envelope = first.parts[0]
	}
	var known *metav1.ListMeta
	if first.done() && envelope.Kind != "" {
		known = new(metadata())
	}
	out := startList(w, envelope, known)
	for page, err := range first.withFollowing(ctx) {
		if err != nil {
			return err
		}
		for _, part := range page.parts {
			out.add(part.joined)
			envelope = part
		}
		if w.err != nil {
			return nil // The client has gone.
		}
	}
	out.end(envelope, metadata())
	return nil
}

// listWriter writes a list. Where the metadata is known only after the items have been read, it follows them, as in the list of a custom kind.
type listWriter struct {
	w         *deadlineWriter
	comma     []byte
	described bool
}

func startList(w *deadlineWriter, envelope part, metadata *metav1.ListMeta) *listWriter {
	w.Header().Set("Content-Type", jsonType)
	w.Header()["Warning"] = envelope.warnings
	w.send([]byte("{"))
	if metadata != nil {
		w.send(describe(envelope, *metadata), []byte(","))
	}
	if isTable(envelope.TypeMeta) {
		w.send([]byte(`"rows":[`))
	} else {
		w.send([]byte(`"items":[`))
	}
	return &listWriter{w: w, described: metadata != nil}
}

func (l *listWriter) add(items []byte) {
	if len(items) > 0 {
		l.w.send(l.comma, items)
		l.comma = []byte(",")
	}
}

func (l *listWriter) end(envelope part, metadata metav1.ListMeta) {
	l.w.send([]byte("]"))
	if !l.described {
		l.w.send([]byte(","), describe(envelope, metadata))
	}
	l.w.send([]byte("}\n"))
}

// describe returns the fields of a list other than its items.
func describe(envelope part, metadata metav1.ListMeta) []byte {
	text := fmt.Appendf(objectPrefix(envelope.TypeMeta)[1:], `"metadata":%s`, marshal(metadata))
	if isTable(envelope.TypeMeta) {
		text = fmt.Appendf(text, `,"columnDefinitions":%s`, orNull(envelope.Columns))
	}
	return text
}
