//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// workshop writes the jobs' inputs, and gathers what goes wrong meanwhile.
type workshop struct {
	dir   string
	files int
	errs  []error
}

func (w *workshop) in(name string) string { return filepath.Join(w.dir, name) }

func (w *workshop) file(write func(name string) error) string {
	w.files++
	name := w.in(fmt.Sprint(w.files, ".yaml"))
	w.errs = append(w.errs, write(name))
	return name
}

func (w *workshop) text(content string) string {
	return w.file(func(name string) error { return os.WriteFile(name, []byte(content), 0o600) })
}

func (w *workshop) output(of *job) string {
	return w.file(func(name string) error {
		_, err := of.measure(name)
		return err
	})
}

func (w *workshop) helm(name string, size int) *job {
	values := w.file(func(name string) error { return writeValues(name, size) })
	return &job{name: name, command: []string{*helm, "template", "fleet", w.in("chart"), "--values", values}}
}

func (w *workshop) render(name string, base *job, f fleet) *job {
	return precastJob(name, base, "render", w.file(f.write))
}

func precastJob(name string, base *job, args ...string) *job {
	return &job{name: name, base: base, command: append([]string{*precast}, args...)}
}

func diffJob(name string, base *job, args ...string) *job {
	j := precastJob(name, base, append([]string{"diff"}, args...)...)
	j.differs = true
	return j
}

// goldenCase returns a case that expects what its fleet renders.
func (w *workshop) goldenCase(f fleet) string {
	w.errs = append(w.errs, os.MkdirAll(w.in("case/input"), 0o700), f.write(w.in("case/input/fleet.yaml")))
	w.output(precastJob("", nil, "test", "--update", w.in("case")))
	return w.in("case")
}

func (w *workshop) function(name string, base *job, stdin string) *job {
	j := precastJob(name, base, "fn")
	j.stdin = stdin
	return j
}

func (w *workshop) jobs() []*job {
	const large, medium = 10_000, 3000
	helmLarge, helmMedium := w.helm("`helm template`, 10,000", large), w.helm("`helm template`, 3,000", medium)
	plain := w.render("plain, 10,000", helmLarge, fleet{size: large})
	selectors := w.render("200 selectors, 3,000", helmMedium, fleet{size: medium, keys: selectingKeys(200)})
	firstPass := w.function("`fn`, 10,000", plain, w.file(func(name string) error { return writeResourceList(name, fleetOf(large)) }))
	managers := precastJob("100 confined RolloutManagers", nil, "render", w.text(confinedManagers(100)))
	mapDiff := func(name string, base *job, keys int) *job {
		return diffJob(name, base, "--allow-empty", w.text(largeMap(keys, 1)), w.text(largeMap(keys, 7)))
	}
	smallMap := mapDiff("`diff` of a map with 5,000 keys", nil, 5000)
	return []*job{
		helmLarge, plain,
		w.render("per-cluster `Patch`, 10,000", helmLarge, fleet{size: large, more: perCluster}),
		w.render("`Overrides`, per-cluster `Patch`, 10,000", helmLarge, fleet{size: large, settings: inOverrides, more: perCluster}),
		helmMedium,
		w.render("`Overrides`, 3,000", helmMedium, fleet{size: medium, settings: inOverrides}),
		w.render("own patches, 3,000", helmMedium, fleet{size: medium, hasOwn: true}),
		w.render("`Overrides`, own patches, 20 more keys, 3,000", helmMedium, fleet{size: medium, settings: inOverrides, hasOwn: true, keys: globalKeys(20)}),
		w.render("two built-in plugins, 3,000", helmMedium, fleet{size: medium, more: builtins}),
		w.render("one CEL rule, 3,000", helmMedium, fleet{size: medium, more: celRule}),
		selectors,
		w.render("`Overrides`, 200 more keys, 100", nil, fleet{size: 100, settings: inOverrides, keys: globalKeys(200)}),
		w.render("plain, 1", nil, fleet{size: 1}),
		w.render("plain, 100,000", plain, fleet{size: 100_000}),
		diffJob("`diff` of an image bump, 10,000", plain, plain.command[2], w.file(fleet{size: large, settings: mirrored}.write)),
		precastJob("`test`, 10,000", plain, "test", w.goldenCase(fleet{size: large})),
		precastJob("`explain --patches`, 200 selectors, 3,000", selectors, "explain", "--patches", selectors.command[2]),
		firstPass, w.function("`fn`, second pass, 10,000", plain, w.output(firstPass)),
		managers, precastJob("1,000 confined RolloutManagers", managers, "render", w.text(confinedManagers(1000))),
		smallMap, mapDiff("`diff` of a map with 50,000 keys", smallMap, 50_000),
	}
}

// checkChart writes the chart, and holds it to precast's output.
func (w *workshop) checkChart() error {
	if err := writeChart(w.in); err != nil {
		return err
	}
	ours, ourErr := documents(*precast, "render", "--generated-only", w.file(fleet{size: 8}.write))
	theirs, theirErr := documents(w.helm("", 8).command...)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	if len(ours) != 16 || !slices.Equal(ours, theirs) {
		return errors.New("the chart and precast do not render the same agents")
	}
	return nil
}
