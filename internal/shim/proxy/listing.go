package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// smallReplyBytes is about what a connection buffers. A larger reply that is asked for ahead of its turn would keep
// its seat at the API server while it waits.
const smallReplyBytes = 2 << 20

// listing reads the lists of consecutive namespaces, all at the resourceVersion of the first.
type listing struct {
	merge  *merge
	accept string
	limit  int64
	// versionFirst makes the first request ask for one item, since a custom kind's list gives its resourceVersion only after the items.
	versionFirst bool

	next  position // of the reply that is being read, or else of the next
	count int64    // of the items so far

	reply      *listReader
	replyItems int64
	replyBytes int
	buffer     []byte

	// Requests are sent in batches, which grow while the replies are small.
	batch     []chan answer
	dropBatch context.CancelFunc
	width     int
	mostItems int64 // in one reply
}

type answer struct {
	reply *http.Response
	err   error
}

func (l *listing) isLast() bool { return l.next.Index == len(l.merge.set) }

func (l *listing) done() bool {
	return l.reply == nil && (l.isLast() || l.limit > 0 && l.count >= l.limit)
}

// read returns the next items, which are valid until the next call.
func (l *listing) read(ctx context.Context) (part, error) {
	if l.reply == nil {
		if err := l.openReply(ctx); err != nil {
			return part{}, err
		}
	}
	next, last, err := l.reply.next()
	if err != nil {
		return part{}, fmt.Errorf("list namespace %s: %w", l.merge.set[l.next.Index], err)
	}
	l.count += int64(len(next.items))
	l.replyItems += int64(len(next.items))
	l.replyBytes += len(next.joined)
	if l.next.Version == 0 {
		l.next.Version = parseVersion(next.Metadata.ResourceVersion)
	}
	if last {
		l.closeReply(next.Metadata.Continue)
	}
	return next, nil
}

func (l *listing) openReply(ctx context.Context) error {
	if len(l.batch) == 0 {
		l.sendBatch(ctx)
	}
	select {
	case got := <-l.batch[0]:
		if l.batch = l.batch[1:]; got.err == nil {
			l.reply, l.replyItems, l.replyBytes = newListReader(got.reply, l.buffer), 0, 0
		}
		return got.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *listing) closeReply(token string) {
	_ = l.reply.body.Close()
	l.reply, l.buffer = nil, l.reply.buffer
	l.mostItems = max(l.mostItems, l.replyItems)
	if l.replyBytes > smallReplyBytes {
		l.width = 0
	}
	if l.next.Token = token; token == "" {
		l.next.Index++
	} else {
		l.batch, l.width = nil, 0 // The rest of this namespace comes first, and may fill the page.
	}
}

// sendBatch asks for the next few namespaces at once. They share what is left of the limit, so that no reply is too
// long for the page: only the API server can make a continue token within a namespace.
func (l *listing) sendBatch(ctx context.Context) {
	m := l.merge
	l.width = min(max(2*l.width, 1), fanOut, len(m.set)-l.next.Index)
	var limit int64
	if room := l.limit - l.count; l.limit > 0 {
		l.width = int(min(int64(l.width), max(room/(2*l.mostItems+1), 1)))
		limit = room / int64(l.width)
	}
	if l.dropBatch != nil {
		l.dropBatch()
	} else if l.versionFirst {
		limit = 1
	}
	ctx, l.dropBatch = context.WithCancel(ctx)
	at := l.next
	for range l.width {
		list, answered := m.inNamespace(m.set[at.Index], l.accept, at.query(limit)), make(chan answer)
		list.bulk = true
		go func() {
			reply, err := m.proxy.upstream.open(ctx, m.caller, list)
			select {
			case answered <- answer{reply, err}:
			case <-ctx.Done():
				if err == nil {
					_ = reply.Body.Close()
				}
			}
		}()
		l.batch, at = append(l.batch, answered), position{Version: at.Version, Index: at.Index + 1}
	}
}

func (l *listing) close() {
	if l.dropBatch != nil {
		l.dropBatch()
	}
	if l.reply != nil {
		_ = l.reply.body.Close()
	}
	l.reply, l.buffer = nil, nil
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
