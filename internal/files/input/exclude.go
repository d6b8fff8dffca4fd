package input

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// exclusion is a list of gitignore patterns, and the folder that they start from.
type exclusion struct {
	folder   string
	patterns []pattern
}

func (e exclusion) excludes(location string, isFolder bool) bool {
	relative, isBelow := Below(e.folder, location)
	if !isBelow {
		return false
	}
	segments := strings.Split(relative, "/")
	for _, p := range slices.Backward(e.patterns) {
		if p.matches(segments, isFolder) {
			return !p.negated
		}
	}
	return false
}

// Below returns a resolved path relative to a resolved folder, if it is below that folder.
func Below(folder, name string) (string, bool) {
	if folder == "." {
		return name, name != "."
	}
	return strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func (w *walk) isExcluded(location string, isFolder bool) bool {
	return slices.ContainsFunc(w.exclusions, func(e exclusion) bool { return e.excludes(location, isFolder) })
}

func (w *walk) exclude(folder string, lines []string, placeOf func(index int) finding.Place) *exclusion {
	e := exclusion{folder: folder}
	for i, line := range lines {
		if p, err := parsePattern(line); err != nil {
			w.findings.Add(finding.New(finding.InvalidField, placeOf(i), "%q is not a gitignore pattern", line).
				WithFix(`close each [, or write \[ for the character itself`))
		} else if p.segments != nil {
			e.patterns = append(e.patterns, p)
		}
	}
	if e.patterns != nil {
		w.exclusions = append(w.exclusions, e)
	}
	return &e
}

func (w *walk) excludeByOption(folder string) *exclusion {
	return w.exclude(folder, w.Exclude, func(int) finding.Place { return finding.Place{Field: "--exclude"} })
}

// isExcludedByOption is for files that are named, perhaps by a shell's wildcard. No RenderConfig overrules the command line.
func (w *walk) isExcludedByOption(location string) bool {
	return w.fromWorkDir != nil && w.fromWorkDir.excludes(location, false)
}

func (w *walk) excludeByConfig(c config) {
	var lines []string
	for _, item := range c.patterns() {
		lines = append(lines, node.Text(item))
	}
	w.exclude(path.Dir(c.location), lines, func(i int) finding.Place { return finding.At(c.Object, "spec", "inputs", "exclude", strconv.Itoa(i)) })
}

func (w *walk) excludeByKrmignore(folder place) {
	file := folder.child(".krmignore")
	text, err := w.source.ReadText(file.Resolved)
	if err != nil {
		w.findings.Add(unreadable(file.Name, err))
		return
	}
	w.exclude(folder.location, strings.Split(string(text), "\n"), func(i int) finding.Place { return finding.Place{File: file.Name, Line: i + 1} })
}

// config is a RenderConfig with settings that decide which other files are read.
type config struct {
	*object.Object
	location string
}

func (c config) patterns() []*node.Node {
	return node.Items(node.Get(c.Node, "spec", "inputs", "exclude"))
}

// findConfigs looks ahead for RenderConfigs with input settings, and returns the outermost first.
// The text that it loads is kept for the read, and what is wrong with a file is left to the read.
func (w *walk) findConfigs() []config {
	files := slices.DeleteFunc(slices.Clone(w.files), func(f *file) bool { return f.stream != nil || !f.info.Mode().IsRegular() || w.isRendered(f) })
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
	var total int64
	files = slices.DeleteFunc(files, func(f *file) bool {
		total += f.info.Size()
		return total > w.MaxBytes || f.info.Size() > MaxDocumentBytes && !f.named && !w.startsLikeManifest(f)
	})
	configs := slices.Concat(parallel.Map(files, w.configsIn)...)
	slices.SortStableFunc(configs, func(a, b config) int {
		return cmp.Or(cmp.Compare(strings.Count(a.location, "/"), strings.Count(b.location, "/")), cmp.Compare(a.location, b.location))
	})
	return configs
}

func (w *walk) configsIn(f *file) []config {
	f.data, _ = w.load(f)
	text, _ := decodeText(f.data)
	f.mayHoldConfig = bytes.Contains(text, []byte(schemas.KindRenderConfig))
	if !f.mayHoldConfig || !bytes.Contains(text, []byte("inputs")) {
		return nil
	}
	objects, _ := Stream(f.Name, bytes.NewReader(f.data), Options{MaxBytes: w.MaxBytes})
	var configs []config
	for _, o := range objects {
		if o.Is(schemas.Group, schemas.KindRenderConfig) && node.Get(o.Node, "spec", "inputs") != nil {
			configs = append(configs, config{o, f.location})
		}
	}
	return configs
}
