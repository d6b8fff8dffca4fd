package proxy

import (
	"container/list"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
)

const (
	// historyBytes is about the most memory that the marks take, apart from those at which open watches stand.
	historyBytes = 8 << 20
	// markBytes is about what a mark takes without its cursor.
	markBytes = 320
	// markLifetime is twice the interval at which the API server compacts its own history.
	markLifetime = 10 * time.Minute
	// replayWindow is the time in which a resumed watch receives what it was behind by.
	replayWindow = time.Minute
)

var errUnknownVersion = apierrors.NewResourceExpired("the proxy does not know how far each namespace had come at this resource version: list again")

// history lets a client resume from the resourceVersion of the last object that it read. That number alone does not say how far the
// other namespaces had come, so each event leaves a mark with the watch's cursor. Marking only the last event would
// not do: a client may stop reading at any event, and would then be taken for another whose watch ended there.
//
// Clients of one topic cannot be told apart, and may get the same events in different orders. A watch therefore
// resumes from the lowest of all marks at its version, which can repeat events but loses none.
type history struct {
	clock  clock.PassiveClock
	budget int

	mu    sync.Mutex
	marks map[markKey][]*mark
	// The marks at which no open watch stands, oldest first. Those that a watch has passed are
	// evicted before those at which one ended, so that a busy topic does not push out a quiet one.
	passed, ended list.List
	size          int
	// evicted holds each topic's highest version whose mark was dropped before its time.
	evicted *cache.LRUExpireCache
}

type markKey struct {
	topic   topic
	version string // as the client sends it
}

// mark says that a client whose last version is key.version has received everything up to cursor.
type mark struct {
	key     markKey
	set     string
	cursor  cursor
	unsure  bool // an evicted mark at the same version may have been lower
	holders int  // the open watches that stand here
	expires time.Time
	queue   *list.List
	element *list.Element
}

func (m *mark) size() int { return markBytes + len(m.key.version) + 8*len(m.cursor) }

func newHistory(budget int, now clock.PassiveClock) *history {
	return &history{clock: now, budget: budget, marks: map[markKey][]*mark{}, evicted: cache.NewLRUExpireCacheWithClock(cacheEntries, now)}
}

// trail is one watch's way through the history.
type trail struct {
	history *history
	topic   topic
	set     set
	setHash string
	cursor  cursor
	held    []*mark   // the marks at the client's last version
	resumed time.Time // when the watch took over these marks; zero if it made them
}

func (h *history) trail(t topic, s set) *trail {
	return &trail{history: h, topic: t, set: s, setHash: s.hash()}
}

// resume sets the cursor from a client's resourceVersion, which is an encoded cursor or that of an object.
func (t *trail) resume(version string) error {
	h, key := t.history, markKey{t.topic, version}
	h.mu.Lock()
	defer h.mu.Unlock()
	if parseVersion(version) == 0 {
		return t.resumeFromCursor(key)
	}
	marks, err := h.recall(key, t.setHash)
	if err != nil {
		h.forget(key)
		return err
	}
	t.takeOver(marks)
	return nil
}

// resumeFromCursor needs no mark, but keeps one: a client that takes no bookmarks
// returns with the same cursor until it gets an event, and that cursor would grow too old.
func (t *trail) resumeFromCursor(key markKey) (err error) {
	if t.cursor, err = decodeCursor(key.version, t.set); err != nil {
		return err
	}
	if marks, unknown := t.history.recall(key, t.setHash); unknown == nil {
		t.takeOver(marks)
	} else {
		t.mark(key, false)
	}
	return nil
}

func (t *trail) takeOver(marks []*mark) {
	t.held, t.resumed, t.cursor = marks, t.history.clock.Now(), slices.Clone(marks[0].cursor)
	for _, m := range marks {
		t.cursor.lowerTo(m.cursor)
		t.history.dequeue(m)
		m.holders++
	}
}

// sent records that the client, once it has read an object at this version, has everything up to the cursor.
func (t *trail) sent(version uint64) {
	h := t.history
	h.mu.Lock()
	defer h.mu.Unlock()
	// Marks that only caused a replay are not renewed, or two clients could make each other repeat events for ever.
	t.release(&h.passed, h.clock.Since(t.resumed) > replayWindow)
	t.mark(markKey{t.topic, formatVersion(version)}, version <= h.highestEvicted(t.topic))
}

func (t *trail) mark(key markKey, unsure bool) {
	m := &mark{key: key, set: t.setHash, cursor: slices.Clone(t.cursor), unsure: unsure, holders: 1, expires: t.history.clock.Now().Add(markLifetime)}
	t.history.marks[key] = append(t.history.marks[key], m)
	t.held, t.resumed = []*mark{m}, time.Time{}
}

// advance moves the cursor past an upstream event, before that is sent.
func (t *trail) advance(e event) {
	from := t.cursor[e.index]
	t.cursor[e.index] = max(from, e.version)
	if e.kind != watch.Bookmark {
		t.sent(e.version)
		return
	}
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	for _, m := range t.held {
		if m.cursor[e.index] >= from { // Nothing has happened in between.
			m.cursor[e.index] = max(m.cursor[e.index], e.version)
		}
	}
}

// end leaves the marks for the next watch. After a 410 it drops them, since they would fail the client again once it has listed.
func (t *trail) end(reason error) {
	h := t.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if isExpired(reason) && len(t.held) > 0 {
		h.forget(t.held[0].key)
	}
	t.release(&h.ended, true)
}

func (t *trail) release(to *list.List, renew bool) {
	h := t.history
	for _, m := range t.held {
		if renew {
			m.expires = h.clock.Now().Add(markLifetime)
		}
		if m.holders--; m.holders == 0 && slices.Contains(h.marks[m.key], m) {
			m.queue, m.element = to, to.PushBack(m)
			h.size += m.size()
		}
	}
	t.held = nil
	h.trim()
}

// recall returns the marks at a version, or the reason why a watch cannot resume there.
func (h *history) recall(key markKey, setHash string) ([]*mark, error) {
	var found []*mark
	for _, m := range h.marks[key] {
		switch {
		case h.isStale(m):
		case m.unsure:
			return nil, errUnknownVersion
		case m.set == setHash:
			found = append(found, m)
		case m.queue != &h.passed: // A watch that went on was told of the change at a later version.
			return nil, errSetChanged
		}
	}
	if found == nil {
		return nil, errUnknownVersion
	}
	return found, nil
}

func (h *history) isStale(m *mark) bool { return m.holders == 0 && h.clock.Now().After(m.expires) }

func (h *history) trim() {
	for _, queue := range []*list.List{&h.passed, &h.ended} {
		for queue.Len() > 0 && h.isStale(queue.Front().Value.(*mark)) {
			h.remove(queue.Front().Value.(*mark))
		}
	}
	for _, queue := range []*list.List{&h.passed, &h.ended} {
		for queue.Len() > 0 && h.size > h.budget {
			h.evict(queue.Front().Value.(*mark))
		}
	}
}

// evict drops a mark whose client may yet return, and keeps that client from being served by a higher mark, present or future.
func (h *history) evict(m *mark) {
	h.remove(m)
	for _, other := range h.marks[m.key] {
		if other.set == m.set && !m.unsure {
			other.cursor.lowerTo(m.cursor)
		} else {
			other.unsure = true
		}
	}
	h.evicted.Add(m.key.topic, max(h.highestEvicted(m.key.topic), parseVersion(m.key.version)), markLifetime)
}

func (h *history) highestEvicted(t topic) uint64 {
	cached, _ := h.evicted.Get(t)
	version, _ := cached.(uint64)
	return version
}

func (h *history) forget(key markKey) {
	for _, m := range h.marks[key] {
		h.dequeue(m)
	}
	delete(h.marks, key)
}

func (h *history) remove(m *mark) {
	h.dequeue(m)
	if h.marks[m.key] = slices.DeleteFunc(h.marks[m.key], func(other *mark) bool { return other == m }); len(h.marks[m.key]) == 0 {
		delete(h.marks, m.key)
	}
}

func (h *history) dequeue(m *mark) {
	if m.queue != nil {
		m.queue.Remove(m.element)
		m.queue, m.element = nil, nil
		h.size -= m.size()
	}
}
