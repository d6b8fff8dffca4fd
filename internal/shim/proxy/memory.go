package proxy

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
)

// These suit the sidecar's default limit of 256Mi, given that the garbage collector lets the heap double.
const (
	// maxLists is how many lists are served at once. Each has a buffer that fits its largest object.
	maxLists = 32
	// ownBytes is how much of its first page any list may hold back.
	ownBytes = 512 << 10
	// pageBytes is how much it holds back at most, by borrowing from spareBytes.
	pageBytes  = 16 << 20
	spareBytes = 24 << 20
)

// memory bounds what all lists hold together. A list waits only before it holds anything, so lists cannot deadlock.
type memory struct {
	lists, spare *semaphore.Weighted
	waiting      prometheus.Gauge
}

func newMemory(lists int64, waiting prometheus.Gauge) *memory {
	return &memory{lists: semaphore.NewWeighted(lists), spare: semaphore.NewWeighted(spareBytes), waiting: waiting}
}

// lease is one list's share of the memory.
type lease struct {
	memory   *memory
	mu       sync.Mutex
	borrowed int64
	ended    bool
}

// admit waits for a list's turn. The lease ends with ctx, if not before.
func (m *memory) admit(ctx context.Context) (*lease, error) {
	m.waiting.Inc()
	defer m.waiting.Dec()
	if err := m.lists.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	l := &lease{memory: m}
	context.AfterFunc(ctx, l.end)
	return l, nil
}

// cover reports whether the list may hold so many bytes in all. It never waits.
func (l *lease) cover(total int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if missing := total - ownBytes - l.borrowed; missing > 0 {
		if l.ended || !l.memory.spare.TryAcquire(missing) {
			return false
		}
		l.borrowed += missing
	}
	return true
}

func (l *lease) repay() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.memory.spare.Release(l.borrowed)
	l.borrowed = 0
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.memory.spare.Release(l.borrowed)
		l.memory.lists.Release(1)
		l.borrowed, l.ended = 0, true
	}
}
