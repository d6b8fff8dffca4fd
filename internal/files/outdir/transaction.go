package outdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
)

// stagingFolder is inside the tree, as a rename cannot cross file systems.
const stagingFolder = ".precast-staging"

// transaction changes a tree by steps that it can take back without writing any content.
type transaction struct {
	disk    disk
	slots   atomic.Int64
	folders map[string]bool
	undo    []func() error
}

func begin(d disk) (*transaction, error) {
	t := &transaction{disk: d, folders: map[string]bool{".": true}}
	if err := d.RemoveAll(stagingFolder); err != nil {
		return t, err
	}
	return t, d.Mkdir(stagingFolder, folderMode)
}

// slot returns an unused name in the staging folder.
func (t *transaction) slot() string {
	return stagingFolder + "/" + strconv.FormatInt(t.slots.Add(1), 10)
}

// stage stores the content that is meant for name, and returns where. It is safe for concurrent use.
func (t *transaction) stage(name string, content []byte) (string, error) {
	slot := t.slot()
	err := t.disk.WriteFile(slot, content, fileMode)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", name, failure.Err)
	}
	return slot, err
}

// record notes how to undo a step, unless it failed.
func (t *transaction) record(err error, undo func() error) error {
	if err == nil {
		t.undo = append(t.undo, undo)
	}
	return err
}

func (t *transaction) move(from, to string) error {
	return t.record(t.disk.Rename(from, to), func() error { return t.disk.Rename(to, from) })
}

func (t *transaction) discard(name string) error { return t.move(name, t.slot()) }

func (t *transaction) makeParents(name string) error {
	folder := path.Dir(name)
	if t.folders[folder] {
		return nil
	}
	if err := t.makeParents(folder); err != nil {
		return err
	}
	t.folders[folder] = true
	err := t.disk.Mkdir(folder, folderMode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return t.record(err, func() error { return t.disk.Remove(folder) })
}

func (t *transaction) isEmptyFolder(name string) bool {
	if info, err := t.disk.Lstat(name); err != nil || !info.IsDir() {
		return false
	}
	folder, err := t.disk.Open(name)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// rollBack undoes every step and returns cause. If it cannot, it stops at
// once, so that the index still lists every file of either tree.
func (t *transaction) rollBack(cause error) error {
	for _, undo := range slices.Backward(t.undo) {
		if err := undo(); err != nil {
			return fmt.Errorf("%w; the old files could not be put back (%w): render again before you use the folder", cause, err)
		}
	}
	_ = t.disk.RemoveAll(stagingFolder) // The tree is whole, and the next write tries again.
	return cause
}
