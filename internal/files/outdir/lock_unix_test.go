//go:build unix

package outdir

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestFolderIsLockedFromListingToTheLastFile(t *testing.T) {
	dir := t.TempDir()
	tryLock := func() error {
		folder, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer folder.Close()
		return syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}
	var whileListing, whileWriting error
	must(t, Update(dir, func() ([]File, error) {
		whileListing = tryLock()
		return []File{{Path: "f", Content: func() []byte { whileWriting = tryLock(); return nil }}}, nil
	}))
	if !errors.Is(whileListing, syscall.EWOULDBLOCK) || !errors.Is(whileWriting, syscall.EWOULDBLOCK) {
		t.Errorf("a second lock got %v while listing and %v while writing", whileListing, whileWriting)
	}
	must(t, tryLock())
}

func TestOverlappingWritesLeaveTheLastTree(t *testing.T) {
	dir := t.TempDir()
	var last atomic.Pointer[layout] // The race detector cannot see a file lock.
	var writers sync.WaitGroup
	for writer := range 4 {
		own := layout{}
		for i := range 50 {
			own[fmt.Sprintf("shared/%d", i)], own[fmt.Sprintf("%d/%d", writer, i)] = fmt.Sprint(writer, i), fmt.Sprint(i)
		}
		writers.Go(func() {
			if err := Update(dir, func() ([]File, error) { last.Store(&own); return own.files(), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	expect(t, dir, last.Load().rendered(layout{}))
}

// raise returns once every handler of this process has been told of the signal.
func raise(t *testing.T, sig syscall.Signal) {
	delivered := make(chan os.Signal, 1)
	signal.Notify(delivered, sig)
	defer signal.Stop(delivered)
	if err := syscall.Kill(os.Getpid(), sig); err != nil {
		t.Error(err)
		return
	}
	<-delivered
}

func TestSignalAtAnyStepLeavesTheOldTreeOrTheNew(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		outcomes := map[error]layout{errInterrupted: before.rendered(users), errInterruptedLate: after.rendered(users)}
		seen := map[error]bool{}
		eachStep(t, func(step int64) bool {
			dir := t.TempDir()
			before.rendered(users).put(t, dir)
			root, err := os.OpenRoot(dir)
			must(t, err)
			defer root.Close()
			d := &faultyDisk{Root: root, fails: func(change int64) bool {
				if change == step {
					raise(t, sig)
				}
				return false
			}}
			err = writeCatchingSignals(d, after.files())
			if d.changes.Load() < step {
				must(t, err)
				return false
			}
			if seen[err] = true; outcomes[err] == nil {
				t.Fatalf("%v at step %d: got %v", sig, step, err)
			}
			expect(t, dir, outcomes[err])
			return true
		})
		if len(seen) != len(outcomes) {
			t.Errorf("%v: the only outcomes were %v", sig, seen)
		}
	}
}
