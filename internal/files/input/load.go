package input

import (
	"slices"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// read parses the files that the walk found, once it knows that they are within the limit.
func (w *walk) read() ([]*object.Object, finding.List) {
	files := slices.DeleteFunc(w.files, w.isSkipped)
	for _, f := range files {
		if problem := w.measure(f); problem != nil {
			return nil, append(w.findings, *problem)
		}
	}
	// All are counted before any is parsed, so that input over the limit is refused before trees are built.
	w.findings.Add(slices.Concat(parallel.Map(files, w.loadFile)...)...)
	all := join(parallel.Map(files, w.readFile))
	return all.objects, w.finalFindings(append(w.findings, all.findings...))
}

// isSkipped reports whether a file is left out before it counts towards the size limit.
func (w *walk) isSkipped(f *file) bool {
	return w.isRendered(f) || !f.named && f.data == nil && f.info.Size() > MaxDocumentBytes && !w.startsLikeManifest(f)
}

func (w *walk) isRendered(f *file) bool { return !f.named && w.rendered[f.Resolved] }

// startsLikeManifest returns true if the file cannot be read or decoded, so that the full read reports the error.
func (w *walk) startsLikeManifest(f *file) bool {
	opened, err := w.fsys.Open(f.Resolved)
	if err != nil {
		return true
	}
	defer opened.Close()
	head, err := fill(opened, make([]byte, MaxDocumentBytes))
	if err != nil {
		return true
	}
	text, problem := decodeText(head)
	return problem != nil || looksLikeManifest(text)
}

// measure counts a file against the limit. A pipe has to be read for that.
func (w *walk) measure(f *file) (problem *finding.Finding) {
	if f.stream == nil && f.info.Mode().IsRegular() {
		return w.reserve(f.Name, f.info.Size())
	}
	if f.stream == nil {
		opened, err := w.fsys.Open(f.Resolved)
		if err != nil {
			return new(unreadable(f.Name, err))
		}
		defer opened.Close()
		f.stream = opened
	}
	f.data, problem = w.readStream(f.Name, f.stream)
	return problem
}

func (w *walk) loadFile(f *file) finding.List {
	var err error
	if f.data, err = w.load(f); err != nil {
		return finding.List{*w.readFailure(f.Name, err)}
	}
	w.chargeSeparators(f.Name, f.data)
	return nil
}

func (w *walk) readFile(f *file) result {
	if f.data == nil || w.stopped.Load() != nil {
		return result{}
	}
	data := f.data
	f.data = nil // The text need not outlive its parse.
	return (&source{run: w.run, name: f.Name, named: f.named}).read(data)
}

func (w *walk) load(f *file) ([]byte, error) {
	if f.stream != nil || f.data != nil {
		return f.data, nil
	}
	opened, err := w.fsys.Open(f.Resolved)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return readAtMost(opened, f.info.Size(), w.MaxBytes)
}
