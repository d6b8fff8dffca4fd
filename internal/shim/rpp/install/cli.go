package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/shim/rpp"
)

const d8 = "d8"

// CLI manages the d8 binary: a store of versions, a "current" symlink to one of them, and the entry on PATH, which is a symlink to "current".
type CLI struct {
	source *Source
	store  string
	entry  string
}

// OpenCLI uses the store in the user's home. entry is the d8 that the user runs; empty if there is none.
func OpenCLI(source *Source, entry string) (*CLI, error) {
	home, err := homeFolder()
	if err == nil && entry != "" {
		entry, err = filepath.Abs(entry)
	}
	return &CLI{source, filepath.Join(home, "cli"), entry}, err
}

func (c *CLI) current() string          { return filepath.Join(c.store, "current") }
func (c *CLI) binary(tag string) string { return filepath.Join(c.store, "versions", tag, d8) }

// Stored returns the versions that need no download, newest first.
func (c *CLI) Stored() []Version {
	entries, _ := os.ReadDir(filepath.Join(c.store, "versions"))
	var tags []string
	for _, entry := range entries {
		if exists(c.binary(entry.Name())) {
			tags = append(tags, entry.Name())
		}
	}
	return newestFirst(tags)
}

// Versions returns the published and the stored versions, newest first. With an error it still returns the stored ones.
func (c *CLI) Versions(ctx context.Context) ([]Version, error) {
	published, err := c.source.Versions(ctx, rpp.CLI)
	var tags []string
	for _, version := range slices.Concat(published, c.Stored()) {
		tags = append(tags, version.Tag)
	}
	return slices.CompactFunc(newestFirst(tags), Version.Is), err
}

// Active returns the version that the user runs today.
func (c *CLI) Active(ctx context.Context) Version {
	if c.hasUnmanagedEntry() && c.checkEntry() == nil {
		version, _ := askVersion(ctx, c.entry)
		return version
	}
	return c.linked()
}

// linked returns the version that the store's link names, even if its binary is gone.
func (c *CLI) linked() Version {
	destination, _ := os.Readlink(c.current())
	version, _ := ParseVersion(filepath.Base(filepath.Dir(destination)))
	return version
}

// Switch makes the chosen version the active one. An exact version that is stored needs no cluster.
func (c *CLI) Switch(ctx context.Context, choice Choice) (Change, error) {
	if err := c.checkEntry(); err != nil {
		return Change{}, err
	}
	unlock, err := lock(c.store)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	change := Change{Name: d8, From: c.Active(ctx), Path: c.entry}
	if change.To, err = c.choose(ctx, choice, change.From); err != nil {
		return Change{}, err
	}
	if c.hasUnmanagedEntry() && change.To.Is(change.From) && !choice.Version.Known() {
		return change, nil
	}
	linked, isNewLink := c.linked(), c.entry != "" && !exists(c.entry)
	changesOtherLinks := c.hasUnmanagedEntry() && linked.Known() && !linked.Is(change.To)
	if changesOtherLinks && choice == (Choice{}) && !change.To.upgrades(linked) {
		return Change{}, fmt.Errorf("switching %s to %s would also switch every d8 that links to the store, which is at %s: choose one with --version or --use-major",
			c.entry, change.To, linked)
	}
	if change.To, err = c.ensureStored(ctx, change.To); err != nil {
		return Change{}, err
	}
	if err := c.activate(change.To); err != nil {
		return Change{}, err
	}
	if changesOtherLinks {
		c.source.warn("every other d8 that links to the store has also switched from %s to %s", linked, change.To)
	}
	if isNewLink {
		change.From = Version{}
	}
	if c.entry == "" {
		change.Path = c.current()
		if _, err := exec.LookPath(d8); err != nil { // A dangling symlink on PATH may resolve now.
			c.source.warn("no d8 is on PATH: run again with --d8-path FILE to have a link made there")
		}
	}
	return change, nil
}

// choose returns the version to switch to, or the active one if no candidate is better.
func (c *CLI) choose(ctx context.Context, choice Choice, active Version) (Version, error) {
	switch {
	case !active.Known() && c.hasUnmanagedEntry() && choice == (Choice{}):
		return Version{}, fmt.Errorf("the version of %s is unknown: choose one with --version or --use-major", c.entry)
	case slices.ContainsFunc(c.Stored(), choice.Version.Is):
		return choice.Version, nil
	}
	candidates, err := c.source.candidates(ctx, rpp.CLI, choice, active)
	if err != nil || choice.Version.Known() {
		return append(candidates, active)[0], err
	}
	var refused refusals
	for _, version := range candidates {
		r, err := c.source.release(ctx, rpp.CLI, version)
		if err != nil {
			return Version{}, err
		}
		if _, err = r.build(); err == nil {
			c.source.warnOfSkipped(d8, refused)
			return version, nil
		}
		refused = append(refused, refusal{version, err.Error()})
	}
	if !choice.allowsKeeping(active) {
		return Version{}, refused.asError()
	}
	c.source.warnOfSkipped(d8, refused)
	return active, nil
}

// ensureStored downloads a version unless the store has a working copy, and returns it with the tag under which it is stored.
func (c *CLI) ensureStored(ctx context.Context, version Version) (Version, error) {
	stored := c.Stored()
	if i := slices.IndexFunc(stored, version.Is); i >= 0 {
		version = stored[i]
		_, err := askVersion(ctx, c.binary(version.Tag))
		if err == nil || ctx.Err() != nil {
			return version, err
		}
		c.source.warn("%s does not run, so it is downloaded again: %v", c.binary(version.Tag), err)
	}
	r, err := c.source.release(ctx, rpp.CLI, version)
	if err != nil {
		return Version{}, err
	}
	binary := c.binary(version.Tag)
	defer removeIfEmpty(filepath.Dir(binary))
	defer discard(binary)
	if err := c.source.fetch(ctx, r, d8, staged(binary)); err != nil {
		return Version{}, err
	}
	return version, commit(swap{path: binary})
}

func (c *CLI) activate(version Version) error {
	defer discard(c.current())
	if err := writeLink(staged(c.current()), c.binary(version.Tag)); err != nil {
		return err
	}
	if c.entry == "" || c.entryFollowsStore() {
		return commit(swap{path: c.current()})
	}
	defer discard(c.entry)
	if err := writeLink(staged(c.entry), c.current()); err != nil {
		return fmt.Errorf("cannot replace %s (--d8-path can name a file in a folder of your own): %w", c.entry, err)
	}
	old := unusedBackupName(c.entry)
	if err := commit(swap{path: c.current()}, swap{path: c.entry, keepAs: old}); err != nil {
		return err
	}
	if exists(old) {
		fmt.Fprintf(c.source.Log, "the previous %s is kept as %s\n", d8, old)
	}
	c.warnIfPrivate()
	return nil
}

// warnIfPrivate warns if a shared d8 now links into a home directory that other users cannot enter, as happens under sudo.
func (c *CLI) warnIfPrivate() {
	home := filepath.Dir(filepath.Dir(c.store))
	inside, _ := filepath.Rel(home, c.entry)
	if info, err := os.Stat(home); err == nil && info.Mode()&0o001 == 0 && !filepath.IsLocal(inside) {
		c.source.warn("%s now leads into %s, which other users cannot enter, so they cannot run it", c.entry, home)
	}
}

func (c *CLI) checkEntry() error {
	if info, err := os.Stat(c.entry); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file: --d8-path names the program itself, such as ~/.local/bin/d8", c.entry)
	}
	if self, err := os.Executable(); err == nil && sameFile(os.Stat, self, c.entry) {
		return fmt.Errorf("%s is precast-shim itself: name the real d8 with --d8-path", c.entry)
	}
	if sameFile(os.Stat, filepath.Dir(filepath.Dir(c.entry)), filepath.Join(c.store, "versions")) {
		return fmt.Errorf("%s is a stored version: name a file outside the store with --d8-path", c.entry)
	}
	return nil
}

// hasUnmanagedEntry reports whether the user runs a d8 that does not link to the store.
func (c *CLI) hasUnmanagedEntry() bool { return exists(c.entry) && !c.entryFollowsStore() }

func (c *CLI) entryFollowsStore() bool {
	const longestChain = 40
	path := c.entry
	for range longestChain {
		if path == c.current() || sameFile(os.Lstat, path, c.current()) {
			return true
		}
		destination, err := os.Readlink(path)
		dir, dirErr := filepath.EvalSymlinks(filepath.Dir(path))
		if errors.Join(err, dirErr) != nil {
			break
		}
		if path = destination; !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
	}
	return false
}
