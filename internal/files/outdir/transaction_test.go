package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
)

// faultyDisk is a real folder on which the changes that fails picks, counted from 1, find the disk full.
type faultyDisk struct {
	*os.Root
	fails   func(change int64) bool
	changes atomic.Int64
	struck  atomic.Bool
}

func (d *faultyDisk) try(change func() error) error {
	if d.fails(d.changes.Add(1)) {
		d.struck.Store(true)
		return syscall.ENOSPC
	}
	return change()
}

func (d *faultyDisk) WriteFile(name string, data []byte, perm fs.FileMode) error {
	if err := d.try(func() error { return d.Root.WriteFile(name, data[:len(data)/2], perm) }); err != nil {
		return err
	}
	return d.try(func() error { return d.Root.WriteFile(name, data, perm) })
}

func (d *faultyDisk) Mkdir(name string, perm fs.FileMode) error {
	return d.try(func() error { return d.Root.Mkdir(name, perm) })
}

func (d *faultyDisk) Rename(from, to string) error {
	return d.try(func() error { return d.Root.Rename(from, to) })
}

func (d *faultyDisk) Remove(name string) error {
	return d.try(func() error { return d.Root.Remove(name) })
}

func (d *faultyDisk) RemoveAll(name string) error {
	return d.try(func() error { return d.Root.RemoveAll(name) })
}

var (
	users  = layout{"notes": "mine", "shared/notes": "mine"}
	before = layout{"same": "11", "changed": "11", "gone/deep/f": "11", "shared/f": "11", "to-folder": "11", "to-file/f": "11"}
	after  = layout{"same": "11", "changed": "22", "new/deep/f": "22", "to-folder/f": "22", "to-file": "22"}
)

// interrupted writes after over old on a faulty disk, and reports whether a fault struck.
func interrupted(t *testing.T, old layout, fails func(int64) bool) (dir string, struck bool, err error) {
	t.Helper()
	dir = t.TempDir()
	old.put(t, dir)
	root, err := os.OpenRoot(dir)
	must(t, err)
	d := &faultyDisk{Root: root, fails: fails}
	err = write(d, after.files(), func() bool { return false })
	must(t, root.Close())
	return dir, d.struck.Load(), err
}

// eachStep calls try with 1, 2, 3 and so on, until a write has too few steps for its fault to strike.
func eachStep(t *testing.T, try func(step int64) (struck bool)) {
	t.Helper()
	step := int64(1)
	for try(step) {
		step++
	}
	if step < int64(3*len(after)) {
		t.Fatalf("the write took only %d steps on the faulty disk", step)
	}
}

func TestFailureAtAnyStepLeavesTheOldTree(t *testing.T) {
	for name, old := range map[string]layout{"first write": users, "later write": before.rendered(users)} {
		t.Run(name, func(t *testing.T) {
			eachStep(t, func(step int64) bool {
				dir, struck, err := interrupted(t, old, func(change int64) bool { return change == step })
				if err == nil {
					must(t, os.RemoveAll(dir+"/"+stagingFolder)) // Only its removal may fail quietly.
					expect(t, dir, after.rendered(users))
					return struck
				}
				if !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("step %d: the error hides its cause: %v", step, err)
				}
				expect(t, dir, old)
				return struck
			})
		})
	}
}

// A disk that takes no change from some step on is left as a kill at that step would leave it.
func TestWriteConvergesAfterAKillAtAnyStep(t *testing.T) {
	for oldName, old := range map[string]layout{"first write": users, "later write": before.rendered(users)} {
		for nextName, next := range map[string]layout{"the same": after, "the old tree": before, "nothing": {}} {
			t.Run(fmt.Sprintf("%s, then %s", oldName, nextName), func(t *testing.T) {
				eachStep(t, func(step int64) bool {
					dir, struck, _ := interrupted(t, old, func(change int64) bool { return change >= step })
					must(t, Write(dir, next.files()))
					expect(t, dir, next.rendered(users))
					return struck
				})
			})
		}
	}
}

func TestWriteConvergesAfterAKillWhileRollingBack(t *testing.T) {
	old := before.rendered(users)
	var lastRename int64
	eachStep(t, func(step int64) bool {
		_, struck, err := interrupted(t, old, func(change int64) bool { return change == step })
		if err != nil {
			lastRename = step
		}
		return struck
	})
	eachStep(t, func(step int64) bool {
		killed := false
		dir, _, _ := interrupted(t, old, func(change int64) bool {
			if change >= lastRename+step {
				killed = true
				return true
			}
			return change == lastRename
		})
		must(t, Write(dir, nil))
		expect(t, dir, layout{}.rendered(users))
		return killed
	})
}
