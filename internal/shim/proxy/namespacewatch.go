package proxy

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"precast.dev/precast/internal/shim/kube"
)

// namespaceWatch gets the caller's own Namespaces at each recheck, and sends what has changed.
type namespaceWatch struct {
	*merge
	out  *eventWriter
	seen namespaceList
	// trail lets a client resume from the last Namespace that it was sent, while none has changed since.
	trail *trail
}

func (m *merge) serveNamespaceWatch(ctx context.Context, out *deadlineWriter) error {
	current, err := m.requestedNamespaces(ctx)
	if err != nil {
		return err
	}
	about, err := m.topic(ctx)
	if err != nil {
		return err
	}
	m.proxy.metrics.watches.Inc()
	defer m.proxy.metrics.watches.Dec()
	respond(out, m.http, func(client context.Context, to sink) {
		w, started := &namespaceWatch{merge: m, out: &eventWriter{sink: to, format: m.format, columns: current.columns}}, time.Now()
		w.trail = m.proxy.history.trail(about, current.state())
		defer func() { w.trail.end(nil) }()
		if err := w.begin(current); err != nil {
			w.out.failure(err)
			return
		}
		w.poll(client)
		w.bookmark(nil)
		if w.out.FlushError() == nil && !w.out.sent {
			_ = kube.Sleep(client, minWatchDuration-time.Since(started))
		}
	})
	return nil
}

// begin sends the initial events, or else checks that the client has seen the current state.
func (w *namespaceWatch) begin(current namespaceList) (err error) {
	unversioned := w.options.ResourceVersion == "" || w.options.ResourceVersion == "0"
	switch asked := w.options.SendInitialEvents; {
	case asked == nil && unversioned:
		w.advance(current)
	case asked != nil && *asked:
		w.advance(current)
		w.bookmark(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	case !unversioned:
		err = w.trail.resume(w.options.ResourceVersion)
	}
	w.seen = current
	return err
}

// poll also ends when the Namespaces cannot be read, say because the token has expired. The client's next request then gets the server's answer.
func (w *namespaceWatch) poll(ctx context.Context) {
	ctx, cancel := w.untilCleanEnd(ctx)
	defer cancel()
	for w.out.FlushError() == nil && kube.Sleep(ctx, w.proxy.recheck) == nil {
		bounded, stop := context.WithTimeout(ctx, reviewTimeout)
		current, err := w.getNamespaces(bounded, 0)
		stop()
		if err != nil {
			return
		}
		if current.version() != w.seen.version() {
			w.advance(current)
			w.bookmark(nil)
		}
	}
}

func (w *namespaceWatch) advance(current namespaceList) {
	if len(current.items) > 0 {
		w.out.columns = current.columns
	}
	var lastVersion uint64
	send := func(kind watch.EventType, n namespace) {
		w.send(kind, n)
		lastVersion = parseVersion(n.ResourceVersion)
	}
	for _, old := range w.seen.items {
		if n := current.find(old.Name); n == nil || n.UID != old.UID {
			send(watch.Deleted, old)
		}
	}
	for _, n := range current.items {
		if old := w.seen.find(n.Name); old == nil || old.UID != n.UID {
			send(watch.Added, n)
		} else if old.ResourceVersion != n.ResourceVersion {
			send(watch.Modified, n)
		}
	}
	if w.seen = current; lastVersion != 0 {
		w.trail.end(nil)
		w.trail = w.proxy.history.trail(w.trail.topic, current.state())
		w.trail.sent(lastVersion)
	}
}

func (l namespaceList) find(name string) *namespace {
	if i, found := slices.BinarySearchFunc(l.items, name, func(n namespace, name string) int { return strings.Compare(n.Name, name) }); found {
		return &l.items[i]
	}
	return nil
}

func (w *namespaceWatch) send(kind watch.EventType, n namespace) {
	switch {
	case w.format.isTable():
		w.out.table(kind, marshal(metav1.ListMeta{ResourceVersion: n.ResourceVersion}), slices.Concat([]byte("["), n.item, []byte("]")))
	case w.format.object.Kind == metadataKind:
		w.out.event(kind, n.item)
	default:
		w.out.event(kind, objectPrefix(w.format.object), n.item[1:])
	}
}

func (w *namespaceWatch) bookmark(annotations map[string]string) {
	if w.options.AllowWatchBookmarks {
		w.out.bookmark(w.seen.version(), annotations)
	}
}
