package proxy

import (
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/shim/kube"
)

const (
	// minWatchDuration is just over one second: client-go treats a watch that ends sooner, without any event, as an error.
	minWatchDuration = 1100 * time.Millisecond
	reviewTimeout    = 30 * time.Second
)

// mergedWatch merges one upstream watch for each namespace. Its event channel is unbuffered, so a slow client slows the upstream reads.
type mergedWatch struct {
	*merge
	trail  *trail
	out    *eventWriter
	events chan event
	ended  chan error // the first reason to end; nil is a clean one
}

// serveWatch returns an error only if it has written nothing. It opens every upstream watch first, so
// that an error in any namespace becomes the response's status code.
func (m *merge) serveWatch(ctx context.Context, out *deadlineWriter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	about, err := m.topic(ctx)
	if err != nil {
		return err
	}
	w := &mergedWatch{merge: m, trail: m.proxy.history.trail(about, m.set), events: make(chan event), ended: make(chan error, 1)}
	defer w.trail.end(nil)
	initial, err := w.initCursor(ctx)
	if err == nil {
		err = w.open(ctx, cancel)
	}
	if err != nil && !isExpired(err) {
		return err
	}
	if len(m.set) == 0 {
		m.proxy.log.Warn("a watch stays idle: its caller is not allowed to list the resource in any of the namespaces", "path", m.http.URL.Path)
	}
	m.proxy.metrics.watches.Inc()
	defer m.proxy.metrics.watches.Dec()
	respond(out, m.http, func(client context.Context, to sink) {
		defer context.AfterFunc(client, cancel)()
		w.out = &eventWriter{sink: to, format: m.format}
		started := time.Now()
		if err == nil {
			err = w.run(ctx, initial)
		}
		cancel()
		w.trail.end(err)
		if err != nil {
			w.out.failure(err)
		}
		m.proxy.metrics.watchEnds.WithLabelValues(w.outcome(client, err)).Inc()
		if !w.out.sent {
			_ = kube.Sleep(client, minWatchDuration-time.Since(started))
		}
	})
	return nil
}

// run sends the events, and then a bookmark to resume from, unless the resourceVersion has expired.
func (w *mergedWatch) run(ctx context.Context, initial *page) error {
	go w.recheckAccess(ctx)
	if initial != nil {
		if err := w.sendInitial(ctx, initial); err != nil {
			return err
		}
	}
	err := w.relay(ctx)
	if !isExpired(err) {
		w.bookmark(nil)
	}
	return err
}

// initCursor sets the cursor. If the watch starts with ADDED events for the existing objects, it returns their first page.
func (w *mergedWatch) initCursor(ctx context.Context) (initial *page, err error) {
	unversioned := w.options.ResourceVersion == "" || w.options.ResourceVersion == "0"
	wantsInitial := unversioned
	if w.options.SendInitialEvents != nil {
		wantsInitial = *w.options.SendInitialEvents
	}
	if !unversioned && !wantsInitial {
		return nil, w.trail.resume(w.options.ResourceVersion)
	}
	var limit int64
	if !wantsInitial {
		limit = 1 // Only the version is needed.
	}
	snapshot, err := w.fetchPage(ctx, w.format.listAccept, position{}, limit)
	if err != nil {
		return nil, err
	}
	if snapshot.next.Version == 0 && len(w.set) > 0 {
		return nil, errors.New("a kind without numeric resource versions cannot be watched across namespaces")
	}
	w.trail.cursor = cursorAt(snapshot.next.Version, w.set)
	if wantsInitial {
		initial = snapshot
	} else {
		snapshot.close()
	}
	return initial, nil
}

// open starts a stream for each namespace, which lives until ctx ends.
func (w *mergedWatch) open(ctx context.Context, cancel func()) error {
	_, err := forEachNamespace(ctx, w.set, func(opening context.Context, i int) (struct{}, error) {
		defer context.AfterFunc(opening, cancel)() // Do not wait once another has failed.
		from := url.Values{"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {formatVersion(w.trail.cursor[i])}}
		reply, err := w.proxy.upstream.open(ctx, w.caller, w.inNamespace(w.set[i], w.format.accept, from)) //nolint:bodyclose // read closes it
		if err == nil {
			go w.read(ctx, i, reply.Body)
		}
		return struct{}{}, err
	})
	return err
}

func (w *mergedWatch) read(ctx context.Context, index int, stream io.ReadCloser) {
	defer stream.Close()
	opened := time.Now()
	err := readEvents(stream, func(e event) bool {
		e.index = index
		select {
		case w.events <- e:
			return true
		case <-ctx.Done():
			return false
		}
	})
	if err == nil {
		// If the server closes the watch at once, do not let the client reconnect in a tight loop.
		_ = kube.Sleep(ctx, minWatchDuration-time.Since(opened))
	}
	w.end(err)
}

func (w *mergedWatch) end(err error) {
	select {
	case w.ended <- err:
	default:
	}
}

// recheckAccess ends the watch when the caller's access changes, since the API server authorises a watch only when it starts. If the review fails,
// say because the token has expired, the watch ends without an error and the client's next request gets the server's answer.
func (w *mergedWatch) recheckAccess(ctx context.Context) {
	for {
		if kube.Sleep(ctx, w.proxy.recheck) != nil || ctx.Err() != nil {
			return
		}
		if confirmed, err := w.accessUnchanged(ctx); !confirmed {
			w.end(err)
			return
		}
	}
}

func (w *mergedWatch) accessUnchanged(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	current, err := w.proxy.reviewSet(ctx, w.request)
	if err == nil && !slices.Equal(current, w.set) {
		return false, errSetChanged
	}
	if err == nil {
		current, err = w.proxy.allowed(ctx, w.request, "watch", w.set)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		w.proxy.log.Warn("ending a watch whose access cannot be reviewed", "path", w.http.URL.Path, "error", err)
	}
	return err == nil && slices.Equal(current, w.set), nil
}

func (w *mergedWatch) sendInitial(ctx context.Context, first *page) error {
	var last uint64
	for page, err := range first.withFollowing(ctx) {
		if err != nil {
			return err
		}
		for _, part := range page.parts {
			w.out.added(part)
			if n := len(part.items); n > 0 {
				last = parseVersion(itemVersion(part, part.items[n-1]))
			}
		}
		if err := w.out.FlushError(); err != nil {
			return err
		}
	}
	if last != 0 { // A client that stops at an earlier object lacks part of the snapshot, so those get no mark.
		w.trail.sent(last)
	}
	if asked := w.options.SendInitialEvents; asked != nil && *asked {
		w.bookmark(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	}
	return nil
}

// relay forwards events until there is a reason to end.
func (w *mergedWatch) relay(ctx context.Context) error {
	bookmarks := time.NewTicker(w.proxy.bookmarkInterval)
	defer bookmarks.Stop()
	ctx, stop := w.untilCleanEnd(ctx)
	defer stop()
	for w.out.FlushError() == nil {
		select {
		case e := <-w.events:
			w.trail.advance(e)
			w.out.forward(e)
		case <-bookmarks.C:
			w.bookmark(nil)
		case err := <-w.ended:
			return err
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// untilCleanEnd returns a context that also ends at the watch's timeoutSeconds, and when the proxy drains.
func (m *merge) untilCleanEnd(ctx context.Context) (context.Context, context.CancelFunc) {
	var cancel context.CancelFunc
	if seconds := m.options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(*seconds, 1<<31))*time.Second)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	unregister := context.AfterFunc(m.proxy.draining, cancel)
	return ctx, func() {
		unregister()
		cancel()
	}
}

func (w *mergedWatch) bookmark(annotations map[string]string) {
	if w.options.AllowWatchBookmarks {
		w.out.bookmark(w.trail.cursor.encode(w.set), annotations)
	}
}

// outcome flushes the last events and names the way the watch ended.
func (w *mergedWatch) outcome(client context.Context, err error) string {
	switch {
	case w.out.FlushError() != nil || client.Err() != nil:
		return "cut"
	case isExpired(err):
		return "expired"
	case err != nil:
		return "failed"
	}
	return "clean"
}
