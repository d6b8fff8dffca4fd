package gittree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"precast.dev/precast/internal/tree"
)

var errLinkLoop = errors.New("too many levels of symbolic links")

// selection gathers the entries of a commit that a read of one path can reach.
type selection struct {
	repo     repository
	entries  map[string]entry
	children map[string][]string
	// targets holds the text of symlinks, by path.
	targets        map[string]string
	chosen, walked map[string]bool
}

func (r repository) snapshot(commit, root string) (fs.FS, error) {
	entries, err := r.list(commit)
	if err != nil {
		return nil, err
	}
	s := selection{r, entries, childrenOf(maps.Keys(entries)), map[string]string{}, map[string]bool{}, map[string]bool{}}
	if err := s.readLinks(root); err != nil {
		return nil, err
	}
	if err := s.add(root); err != nil {
		return nil, err
	}
	return s.load()
}

// readLinks reads the symlinks at or below a path in one run of git.
func (s *selection) readLinks(root string) error {
	var names, ids []string
	for name, e := range s.entries {
		if e.mode == modeLink && (root == "." || name == root || strings.HasPrefix(name, root+"/")) {
			names, ids = append(names, name), append(ids, e.id)
		}
	}
	targets, err := s.repo.blobs(ids)
	for i, target := range targets {
		s.targets[names[i]] = string(target)
	}
	return err
}

// add chooses what a path leads to, and what is below that.
func (s *selection) add(name string) error {
	resolved, err := s.resolve(name)
	if err != nil || s.walked[resolved] {
		return err
	}
	s.walked[resolved] = true
	for _, child := range s.children[resolved] {
		if !isRead(path.Base(child), s.entries[child].mode) {
			continue
		}
		// A broken link stays, for the reader to report as it would on disk.
		if err := s.add(child); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errLinkLoop) {
			return err
		}
	}
	return nil
}

// isRead spares memory, and errors about submodules and links that no reader of inputs would enter.
func isRead(base, mode string) bool {
	if base == tree.IndexFile || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(base))) {
		return true
	}
	if strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(base, ".gz"), ".zst"), ".wasm") {
		return true // An AdmissionPolicy may name it.
	}
	return !strings.HasPrefix(base, ".") && (mode == modeFolder || mode == modeLink || mode == modeSubmodule)
}

// resolve follows the symlinks in a path, and chooses each entry on the way.
func (s *selection) resolve(name string) (string, error) {
	const maxLinks = 40
	resolved, links := ".", 0
	for rest := name; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, step)
		e, found := s.entries[next]
		switch {
		case next == "..":
			return "", leavesRepository(name)
		case !found:
			return "", fs.ErrNotExist
		case e.mode == modeSubmodule:
			return "", fmt.Errorf("%s is a submodule, whose files are in another repository; check out both states and compare the two folders", next)
		}
		if s.chosen[next] = true; e.mode != modeLink {
			resolved = next
			continue
		}
		target, err := s.target(next)
		switch links++; {
		case err != nil:
			return "", err
		case links > maxLinks:
			return "", errLinkLoop
		case path.IsAbs(target):
			return "", leavesRepository(next)
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

func (s *selection) target(link string) (target string, err error) {
	if _, known := s.targets[link]; !known {
		err = s.readLinks(link)
	}
	return s.targets[link], err
}

func leavesRepository(link string) error {
	return fmt.Errorf("the symlink %s leads out of the repository; give it a relative target within it, or check out both states and compare the two folders", link)
}
