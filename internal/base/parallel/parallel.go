// Package parallel spreads pure work over all cores, with results in the order of the inputs.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns work's result for each item.
func Map[In, Out any](items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	workers := min(runtime.GOMAXPROCS(0), len(items))
	if workers == 0 {
		return results
	}
	// Batches keep workers off each other's cache lines, and are small enough to even out.
	batch := max(1, min(64, len(items)/(8*workers)))
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for {
				start := int(next.Add(int64(batch))) - batch
				if start >= len(items) {
					return
				}
				for i := start; i < min(start+batch, len(items)); i++ {
					results[i] = work(items[i])
				}
			}
		})
	}
	group.Wait()
	return results
}

// Cache computes a value once for each key, for any number of goroutines.
type Cache[Key comparable, Value any] struct{ entries sync.Map }

// Get returns the value for key, from compute if it is the first to ask.
func (c *Cache[Key, Value]) Get(key Key, compute func() Value) Value {
	entry, found := c.entries.Load(key)
	if !found {
		entry, _ = c.entries.LoadOrStore(key, sync.OnceValue(compute))
	}
	return entry.(func() Value)()
}
