package gittree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// repository is a folder to run git in.
type repository string

// git runs a command. Its errors wrap no other, so that none is mistaken for fs.ErrNotExist.
func (r repository) git(stdin string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", append([]string{"-C", string(r)}, args...)...) //nolint:gosec,noctx // No shell, and refs are never options.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), namesRepository), "GIT_NO_LAZY_FETCH=1")
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on PATH; install it")
	case err != nil:
		return nil, fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return out, nil
}

// namesRepository picks the variables that a hook inherits, which would override the path's own repository.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"}, name)
}

func (r repository) commit(ref string) (string, error) {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return "", fmt.Errorf("%q is not a Git ref; name a branch, tag or commit", ref)
	}
	// In two steps, since a suffix would become part of a ref such as :/text.
	id, err := r.git("", "rev-parse", "--verify", "--quiet", ref)
	if err == nil {
		id, err = r.git("", "rev-parse", "--verify", "--quiet", strings.TrimSpace(string(id))+"^{commit}")
	}
	if err != nil || bytes.HasPrefix(id, []byte("^")) {
		return "", fmt.Errorf("the Git ref %q names no commit; check its spelling, or fetch it: "+
			"a shallow clone needs a greater fetch depth (fetch-depth: 0 in actions/checkout)", ref)
	}
	return strings.TrimSpace(string(id)), nil
}

// The modes of tree entries. Any other is a file.
const (
	modeFolder    = "040000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

type entry struct{ mode, id string }

func (e entry) isFolder() bool { return e.mode == modeFolder || e.mode == modeSubmodule }

func (e entry) fileMode() fs.FileMode {
	switch {
	case e.isFolder():
		return fs.ModeDir | 0o555
	case e.mode == modeLink:
		return fs.ModeSymlink | 0o777
	}
	return 0o444
}

// list returns every entry of a commit by path.
func (r repository) list(commit string) (map[string]entry, error) {
	out, err := r.git("", "ls-tree", "-r", "-t", "-z", "--full-tree", commit)
	entries := map[string]entry{".": {mode: modeFolder}}
	for record := range strings.SplitSeq(string(out), "\x00") {
		header, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(header); len(fields) == 3 {
			entries[name] = entry{mode: fields[0], id: fields[2]}
		}
	}
	return entries, err
}

const partialCloneFix = "in a partial clone, check that commit out once, or clone without --filter"

// blobs returns the content of each id, in order.
func (r repository) blobs(ids []string) ([][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := r.git(strings.Join(ids, "\n")+"\n", "cat-file", "--batch", "--buffer")
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, partialCloneFix)
	}
	contents := make([][]byte, len(ids))
	for i, id := range ids {
		header, rest, _ := bytes.Cut(out, []byte("\n"))
		size, err := strconv.Atoi(strings.TrimPrefix(string(header), id+" blob "))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("the repository lacks the object %s; %s", id, partialCloneFix)
		}
		contents[i], out = rest[:size:size], rest[size+1:]
	}
	return contents, nil
}
