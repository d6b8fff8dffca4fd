package parallel

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func TestMapKeepsOrderAndDoesEachItemOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		for _, count := range []int{0, 1, 2, 63, 64, 65, 10_001} {
			var calls atomic.Int64
			got := Map(upTo(count), func(i int) int { calls.Add(1); return i + 1 })
			if !slices.Equal(got, upTo(count + 1)[1:]) || calls.Load() != int64(count) {
				t.Errorf("%d items on %d cores: wrong results, or %d calls", count, cores, calls.Load())
			}
		}
	}
}

// Each item waits for the other, so this deadlocks unless they run at once.
func TestMapWorksConcurrently(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var arrived sync.WaitGroup
	arrived.Add(2)
	if got := Map(upTo(2), func(i int) int { arrived.Done(); arrived.Wait(); return i }); !slices.Equal(got, upTo(2)) {
		t.Errorf("got %v", got)
	}
}

func TestCacheComputesOncePerKey(t *testing.T) {
	var cache Cache[int, int]
	var calls atomic.Int64
	var group sync.WaitGroup
	for i := range 300 {
		group.Go(func() {
			key := i % 3
			if got := cache.Get(key, func() int { calls.Add(1); runtime.Gosched(); return key * 10 }); got != key*10 {
				t.Errorf("key %d has the value %d", key, got)
			}
		})
	}
	group.Wait()
	if calls.Load() != 3 {
		t.Errorf("computed %d values for 3 keys", calls.Load())
	}
}
