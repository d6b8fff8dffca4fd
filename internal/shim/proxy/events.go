package proxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// sink carries the events of a watch to its client.
type sink interface {
	// send writes the pieces of one event; a failure shows in the next FlushError.
	send(pieces ...[]byte)
	FlushError() error
}

// eventWriter writes the events of a merged watch in the caller's format.
type eventWriter struct {
	sink
	format format
	sent   bool

	// A Table watch sends columnDefinitions only in its first event. Upstream, that event may be a bookmark,
	// which is not forwarded, so the definitions are kept for the first event that is.
	columns     []byte
	columnsSent bool
}

// respond starts the successful response to a watch and runs send, whose context ends when the client leaves.
func respond(w *deadlineWriter, r *http.Request, send func(client context.Context, to sink)) {
	if isWebSocket(r) {
		overWebSocket(w, r, send)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(http.StatusOK)
	send(r.Context(), w)
}

func (w *eventWriter) event(kind watch.EventType, object ...[]byte) {
	w.send(slices.Concat([][]byte{[]byte(`{"type":"` + kind + `","object":`)}, object, [][]byte{[]byte("}\n")})...)
	w.sent = true
}

// forward sends an upstream event to the client. Bookmarks are dropped, since their resourceVersion covers only one namespace.
func (w *eventWriter) forward(e event) {
	table := w.format.isTable() && string(field(e.object, "kind")) == tableKind
	if table && w.columns == nil {
		w.columns = field(e.object, "columnDefinitions")
	}
	switch {
	case e.kind == watch.Bookmark:
	case table:
		w.table(e.kind, field(e.object, "metadata"), field(e.object, "rows"))
	default:
		w.event(e.kind, e.object)
	}
}

func (w *eventWriter) table(kind watch.EventType, metadata, rows []byte) {
	var columns []byte
	if !w.columnsSent && kind != watch.Bookmark {
		columns, w.columnsSent = w.columns, w.columns != nil
	}
	w.event(kind, fmt.Appendf(objectPrefix(w.format.object),
		`"metadata":%s,"columnDefinitions":%s,"rows":%s}`, orNull(metadata), orNull(columns), orNull(rows)))
}

// added sends each item of a list as an ADDED event.
func (w *eventWriter) added(p part) {
	typed := objectPrefix(w.format.object)
	for _, item := range p.items {
		switch {
		case isTable(p.TypeMeta):
			w.columns = p.Columns
			w.table(watch.Added, marshal(metav1.ListMeta{ResourceVersion: itemVersion(p, item)}), fmt.Appendf(nil, "[%s]", item))
		case field(item, "kind") == nil: // Items in lists of built-in kinds have no kind or apiVersion.
			w.event(watch.Added, typed, item[1:])
		default:
			w.event(watch.Added, item)
		}
	}
}

func itemVersion(p part, item []byte) string {
	if isTable(p.TypeMeta) {
		item = field(item, "object")
	}
	return string(field(item, "metadata", "resourceVersion"))
}

func (w *eventWriter) bookmark(cursor string, annotations map[string]string) {
	object := metav1.PartialObjectMetadata{
		TypeMeta:   w.format.object,
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: cursor, Annotations: annotations},
	}
	if !w.format.isTable() {
		w.event(watch.Bookmark, marshal(object))
		return
	}
	rows := []byte("[]")
	if annotations != nil { // A Table has no annotations, so a row's object carries them.
		object.Kind = metadataKind
		rows = fmt.Appendf(nil, `[{"cells":[],"object":%s}]`, marshal(object))
	}
	w.table(watch.Bookmark, marshal(metav1.ListMeta{ResourceVersion: cursor}), rows)
}

func (w *eventWriter) failure(err error) {
	w.event(watch.Error, marshal(statusOf(err)))
}

func orNull(value []byte) []byte {
	if value == nil {
		return []byte("null")
	}
	return value
}
