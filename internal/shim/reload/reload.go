// Package reload holds the last good content of some files. It polls, because file events
// miss swapped symlinks and network volumes, and do not say when a writer is done.
package reload

import (
	"context"
	"sync/atomic"
	"time"
)

// Interval is how often to poll, and so how long files must rest before they are read.
const Interval = 500 * time.Millisecond

// Source is something to read again whenever it changes.
type Source[T any] struct {
	// State changes whenever the content may have.
	State func() string
	// Read is given the last good content, or nil at first.
	Read func(last *T) (*T, error)
	// Report hears how each reload ended.
	Report func(error)
	// Retire, if set, is given content that was replaced or never used.
	Retire func(*T)
}

// Value is a source's last good content. Only Current is safe for concurrent use.
type Value[T any] struct {
	source  Source[T]
	current atomic.Pointer[T]
	// polled is the state at the last look, and judged the one that was last read.
	polled, judged string
}

// New reads the source for the first time.
func New[T any](source Source[T]) (*Value[T], error) {
	v := &Value[T]{source: source, judged: source.State()}
	first, err := source.Read(nil)
	v.current.Store(first)
	return v, err
}

// Current returns the last good content.
func (v *Value[T]) Current() *T { return v.current.Load() }

// Poll reads a change that has rested since the last call, and reports whether there is new content.
func (v *Value[T]) Poll() bool {
	before := v.polled
	v.polled = v.source.State()
	return v.polled == before && v.reload(before)
}

// Refresh reads a change at once.
func (v *Value[T]) Refresh() { v.reload(v.source.State()) }

func (v *Value[T]) reload(state string) bool {
	if state == v.judged {
		return false
	}
	content, err := v.source.Read(v.Current())
	if v.source.State() != state {
		v.retire(content)
		return false
	}
	v.judged = state
	if err == nil {
		v.retire(v.current.Swap(content))
	}
	v.source.Report(err)
	return err == nil
}

func (v *Value[T]) retire(content *T) {
	if content != nil && v.source.Retire != nil {
		v.source.Retire(content)
	}
}

// Every does work at each interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}
