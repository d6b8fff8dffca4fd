package proxy

import (
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// eventWriter writes the events of a merged watch in the caller's format.
type eventWriter struct {
	*deadlineWriter
	format format
	sent   bool

	// A Table watch sends columnDefinitions only in its first event. Upstream, that event may be a bookmark,
	// which is not forwarded, so the definitions are kept for the first event that is.
	columns     []byte
	columnsSent bool
}

func startEvents(w *deadlineWriter, f format) *eventWriter {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(http.StatusOK)
	return &eventWriter{deadlineWriter: w, format: f}
}

func (w *eventWriter) event(kind watch.EventType, object ...[]byte) {
	w.send([]byte(`{"type":"` + kind + `","object":`))
	w.send(object...)
	w.send([]byte("}\n"))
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
			version := string(field(item, "object", "metadata", "resourceVersion"))
			w.table(watch.Added, marshal(metav1.ListMeta{ResourceVersion: version}), fmt.Appendf(nil, "[%s]", item))
		case field(item, "kind") == nil: // Items in lists of built-in kinds have no kind or apiVersion.
			w.event(watch.Added, typed, item[1:])
		default:
			w.event(watch.Added, item)
		}
	}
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
