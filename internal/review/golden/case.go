// Package golden compares renders with expected files.
//
// A case is a folder with input/ and expected/. expected/ has a YAML stream for each target,
// management.yaml and KIND/NS/NAME.yaml, and findings.txt if there are warnings or errors.
// The agents that an operator will build in Overrides mode are in the same layout below predicted/.
// verdicts.txt, if the user has made one, holds what check finds.
package golden

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/render"
)

// Case is the folder of one golden case.
type Case string

func (c Case) input() string    { return filepath.Join(string(c), "input") }
func (c Case) expected() string { return filepath.Join(string(c), "expected") }

// Find returns the cases in and below the folders, each once. A folder without any is an error.
// An expected/ alone makes a case too, so that one whose input/ was lost fails.
func Find(dirs []string) ([]Case, error) {
	var cases []Case
	for _, dir := range dirs {
		if !isFolder(dir) {
			return nil, fmt.Errorf("%s is not a folder: name a case, or a folder of cases", dir)
		}
		before := len(cases)
		err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			// A link may be a case, though the walk goes no further through it.
			candidate := Case(filepath.Join(dir, path))
			isHidden := path != "." && strings.HasPrefix(entry.Name(), ".")
			isCase := !isHidden && (isFolder(candidate.input()) || isFolder(candidate.expected()))
			if isCase {
				cases = append(cases, candidate)
			}
			if entry.IsDir() && (isHidden || isCase) {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("looking for cases in %s: %w", dir, err)
		}
		if len(cases) == before {
			return nil, fmt.Errorf("%s holds no case: a case is a folder with an input/ folder in it", dir)
		}
	}
	slices.Sort(cases)
	return slices.Compact(cases), nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (c Case) render(opts load.Options) *render.Result {
	opts.AllTargets = true
	return load.Render(input.Source{Paths: []string{c.input()}}, opts)
}

// manifests returns what the case's render may write, which after an error is nothing.
func manifests(result *render.Result) map[string][]object.Manifest {
	if result.Findings.Failed() {
		return nil
	}
	return result.ByTarget()
}

// predictedFolder keeps the predicted agents apart from the streams that someone might apply.
const predictedFolder = "predicted"

// predictions returns what operators will build for each target, without precast's marks.
func predictions(result *render.Result) map[string][]object.Manifest {
	if result.Findings.Failed() {
		return nil
	}
	byTarget := map[string][]object.Manifest{}
	for _, o := range result.Predicted() {
		byTarget[o.Target] = append(byTarget[o.Target], o.Unmarked())
	}
	return byTarget
}
