package proxy

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveList fetches a whole page before it writes, so that a failure in any namespace becomes the response's status code.
// Only a list without a limit that exceeds one page can fail later, and its response is then aborted.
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
	m.writeHead(w, page)
	if err := m.writeItems(ctx, w, page); err != nil {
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

func (m *merge) writeHead(w *deadlineWriter, page *page) {
	first := m.format.emptyList()
	if len(page.parts) > 0 {
		first = page.parts[0]
	}
	metadata := metav1.ListMeta{ResourceVersion: cursorAt(page.next.Version, m.set).encode(m.set)}
	if m.options.Limit > 0 && !page.isLast() {
		metadata.Continue = page.next.encode(m.set)
	}
	head := fmt.Appendf(objectPrefix(first.TypeMeta), `"metadata":%s,`, marshal(metadata))
	if isTable(first.TypeMeta) {
		head = fmt.Appendf(head, `"columnDefinitions":%s,"rows":[`, orNull(first.Columns))
	} else {
		head = append(head, `"items":[`...)
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header()["Warning"] = first.warnings
	w.send(head)
}

func (m *merge) writeItems(ctx context.Context, w *deadlineWriter, first *page) error {
	var comma []byte
	for page, err := range first.withFollowing(ctx) {
		if err != nil {
			return err
		}
		for _, part := range page.parts {
			if len(part.items) > 0 {
				w.send(comma, part.joined)
				comma = []byte(",")
			}
		}
		if m.options.Limit > 0 || w.err != nil {
			break
		}
	}
	w.send([]byte("]}\n"))
	return nil
}
