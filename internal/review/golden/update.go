package golden

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

// streamFile is where Update puts the objects of a target.
func streamFile(target string) string { return output.Folder(target) + ".yaml" }

// Update makes the case expect what it renders now, a refusal included.
func (c Case) Update(result *render.Result) error {
	files := []outdir.File{{Path: formatFile, Content: func() []byte { return []byte(currentFormat) }}}
	files = append(files, streams("", manifests(result))...)
	files = append(files, streams(predictedFolder, predictions(result))...)
	if findings := warningsAndErrors(result.Findings); len(findings) > 0 {
		files = append(files, outdir.File{Path: findingsFile, Content: func() []byte { return c.formatRecords(recordsOf(findings)) }})
	}
	if err := c.removeHandWritten(); err != nil {
		return err
	}
	return outdir.Write(c.expected(), files)
}

func streams(folder string, byTarget map[string][]object.Manifest) []outdir.File {
	var files []outdir.File
	for target, all := range byTarget {
		files = append(files, outdir.File{Path: path.Join(folder, streamFile(target)), Content: func() []byte {
			var stream []byte
			for _, m := range all {
				stream = output.Document(stream, m)
			}
			return stream
		}})
	}
	return files
}

// removeHandWritten removes the expectations that outdir.Write would keep as the user's files.
func (c Case) removeHandWritten() error {
	written, err := outdir.Written(os.DirFS(c.expected()), ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// What cannot be read stays, and the next comparison names it.
	found, _ := c.readExpected(input.Options{Keep: func(o *object.Object) *object.Object { return &object.Object{File: o.File} }})
	stale := map[string]bool{filepath.Join(c.expected(), findingsFile): true}
	for _, o := range found {
		stale[filepath.FromSlash(o.File)] = true
	}
	for _, file := range written {
		delete(stale, filepath.Join(c.expected(), file))
	}
	for file := range stale {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
