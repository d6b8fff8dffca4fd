package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

// IndexFile lists the files that precast wrote in a folder, one a line, below a line with its version.
const IndexFile = ".precast-files"

const (
	indexVersion = "precast-files v1"
	indexAdvice  = "restore it from version control, or render into an empty folder"
)

// Written returns the sorted slash paths, relative to dir, of the files that precast wrote there.
// It returns nil only if dir has no index. A file that is listed may be gone.
func Written(fsys fs.FS, dir string) ([]string, error) {
	name := path.Join(dir, IndexFile)
	text, err := fs.ReadFile(fsys, name)
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseIndex(name, text)
}

func parseIndex(name string, text []byte) ([]string, error) {
	lines := strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
	if version := strings.TrimSpace(lines[0]); version != indexVersion {
		return nil, fmt.Errorf("%s:1: starts with %.40q, not %q: upgrade precast if a later one wrote it; else %s",
			name, version, indexVersion, indexAdvice)
	}
	paths := make([]string, 0, len(lines))
	for i, line := range lines[1:] {
		if line = strings.TrimSuffix(line, "\r"); line == "" {
			continue
		}
		if err := checkPath(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w: %s", name, i+2, err, indexAdvice)
		}
		paths = append(paths, line)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func formatIndex(paths []string) []byte {
	text := []byte(indexVersion + "\n")
	for _, name := range slices.Sorted(slices.Values(paths)) {
		text = append(append(text, name...), '\n')
	}
	return text
}

// checkPath also guards against the index, which anyone who can open a pull request can edit.
func checkPath(name string) error {
	if name == "." || !fs.ValidPath(name) || !filepath.IsLocal(name) || strings.ContainsFunc(name, isUnportable) {
		return fmt.Errorf("%q is not a plain path inside the folder", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		if strings.EqualFold(part, ".git") || strings.EqualFold(part, stagingFolder) || strings.EqualFold(name, IndexFile) {
			return fmt.Errorf("%q is reserved", name)
		}
	}
	return nil
}

// isUnportable reports whether r breaks a line, or starts a folder or a drive on Windows.
func isUnportable(r rune) bool { return r == '\\' || r == ':' || unicode.IsControl(r) }

// isAbsent reports whether err says that nothing is at a path, if only because a parent is a file.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
