package outdir

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
)

// change is a wanted file on its way into the tree.
type change struct {
	path   string
	action action
	staged string
	err    error
}

// update gives up if it is interrupted while it stages. Once it renames, finishing is as quick as going back.
func (t *transaction) update(old *oldTree, files []File, interrupted func() bool) error {
	changes := parallel.Map(files, func(file File) change {
		if interrupted() {
			return change{}
		}
		return t.prepare(old, file)
	})
	if interrupted() {
		return errInterrupted
	}
	if err := firstError(changes); err != nil {
		return err
	}
	var wanted, added []string
	for _, file := range files {
		wanted = append(wanted, file.Path)
		if !contains(old.listed, file.Path) {
			added = append(added, file.Path)
		}
	}
	index := old.index
	if len(added) > 0 {
		index = formatIndex(slices.Concat(old.listed, added))
		if err := t.swapIndex(old.index, index); err != nil {
			return err
		}
	}
	if err := t.removeStale(old); err != nil {
		return err
	}
	for _, c := range changes {
		if err := t.apply(c); err != nil {
			return err
		}
	}
	return t.swapIndex(index, formatIndex(wanted))
}

// prepare stages the file if it differs from what is there, so that no content stays in memory.
func (t *transaction) prepare(old *oldTree, file File) change {
	content := file.Content()
	c := change{path: file.Path}
	if c.action, c.err = old.actionFor(file.Path, content); c.action != keep {
		c.staged, c.err = t.stage(file.Path, content)
	}
	return c
}

func firstError(changes []change) error {
	var errs []error
	for _, c := range changes {
		if c.err != nil {
			errs = append(errs, c.err)
		}
	}
	switch len(errs) {
	case 0:
		return nil
	case 1:
		return errs[0]
	}
	return fmt.Errorf("%w (and %s)", errs[0], finding.Plural(len(errs)-1, "more file"))
}

func (t *transaction) removeStale(old *oldTree) error {
	for _, name := range old.stale {
		if err := t.discard(name); err != nil {
			return err
		}
	}
	// A folder sorts before all that it holds.
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(old.staleFolders))) {
		if !t.isEmptyFolder(folder) {
			continue
		}
		if err := t.discard(folder); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) apply(c change) error {
	if c.action == keep {
		return nil
	}
	if err := t.makeParents(c.path); err != nil {
		return err
	}
	if c.action == replace {
		if err := t.discard(c.path); err != nil && !isAbsent(err) {
			return err
		}
	} else if info, err := t.disk.Lstat(c.path); err == nil {
		return inTheWay(c.path, info)
	}
	return t.move(c.staged, c.path)
}

// swapIndex replaces the index atomically, also in a rollback, since files without an index would count as the user's.
func (t *transaction) swapIndex(from, to []byte) error {
	if bytes.Equal(from, to) {
		return nil
	}
	staged, err := t.stage(IndexFile, to)
	if err != nil {
		return err
	}
	if from == nil {
		return t.move(staged, IndexFile)
	}
	backup, err := t.stage(IndexFile, from)
	if err != nil {
		return err
	}
	return t.record(t.disk.Rename(staged, IndexFile), func() error { return t.disk.Rename(backup, IndexFile) })
}
