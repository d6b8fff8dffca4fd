package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/suggest"
)

// Plugins manages the plugins under one root.
type Plugins struct {
	Source *Source
	Root   Root
	// Kubernetes returns the cluster's version. It is called for each contract that constrains it.
	Kubernetes        func() (string, error)
	SkipClusterChecks bool
}

// Update is Install for a plugin that must be there already.
func (p *Plugins) Update(ctx context.Context, name string, choice Choice) (Change, error) {
	if _, ok := p.Root.Find(name); !ok {
		return Change{}, p.notInstalled(name)
	}
	return p.Install(ctx, name, choice)
}

// Install makes the best chosen version whose requirements hold the current one. A failure changes nothing.
func (p *Plugins) Install(ctx context.Context, name string, choice Choice) (Change, error) {
	image, err := rpp.Plugin(name)
	if err != nil {
		return Change{}, err
	}
	unlock, err := lock(p.Root.folder(name))
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	installed, err := p.installedVersion(ctx, name, choice)
	if err != nil {
		return Change{}, err
	}
	change := Change{Name: name, From: installed, To: installed, Path: p.Root.current(name)}
	candidates, err := p.Source.candidates(ctx, image, choice, installed)
	if err != nil || len(candidates) == 0 || candidates[0].Is(installed) {
		return change, err
	}
	best, refusals, err := p.firstThatFits(ctx, name, image, candidates)
	if err != nil {
		return Change{}, err
	}
	mayStay := installed.Known() && !choice.Version.Known() && candidates[0].number.Major() == installed.number.Major()
	if best == nil && !mayStay {
		return Change{}, fmt.Errorf("requirements are not met:\n  %s", strings.Join(refusals, "\n  "))
	}
	for _, refusal := range refusals {
		p.Source.warn("%s: passed over %s", name, refusal)
	}
	if best == nil {
		return change, nil
	}
	change.To = best.Version
	return change, p.put(ctx, name, best)
}

// installedVersion asks the program itself when its contract is gone, so that nothing is downgraded by accident.
func (p *Plugins) installedVersion(ctx context.Context, name string, choice Choice) (Version, error) {
	plugin, ok := p.Root.Find(name)
	if !ok || plugin.Version.Known() || choice.Version.Known() {
		return plugin.Version, nil
	}
	if version, _ := askVersion(ctx, p.Root.current(name)); version.Known() || choice.Major != nil {
		return version, nil
	}
	return Version{}, errors.New("the installed version is unknown: choose one with --version or --use-major")
}

// fit is a release whose requirements hold.
type fit struct {
	release
	contract Contract
	warnings []string
}

// firstThatFits also says why each better candidate does not.
func (p *Plugins) firstThatFits(ctx context.Context, name string, image rpp.Image, candidates []Version) (*fit, []string, error) {
	others, err := p.Root.List()
	if err != nil {
		return nil, nil, err
	}
	others = slices.DeleteFunc(others, func(other Installed) bool { return other.Name == name })
	var refusals []string
	for _, version := range candidates {
		r, err := p.Source.release(ctx, image, version)
		if err != nil {
			return nil, nil, err
		}
		contract, err := p.Source.contract(ctx, name, r)
		if err != nil {
			return nil, nil, err
		}
		verdict, err := p.judge(name, version, contract.Requirements, others)
		if err != nil {
			return nil, nil, err
		}
		if len(verdict.unmet) == 0 {
			return &fit{r, contract, verdict.warnings}, refusals, nil
		}
		refusals = append(refusals, printable(version.Tag+": "+strings.Join(verdict.unmet, "; ")))
	}
	return nil, refusals, nil
}

func (p *Plugins) put(ctx context.Context, name string, f *fit) error {
	for _, warning := range f.warnings {
		p.Source.warn("%s %s: %s", name, f.Tag, warning)
	}
	binary := filepath.Join(p.Root.folder(name), fmt.Sprintf("v%d", f.number.Major()), name)
	contract, current := p.Root.contract(name), p.Root.current(name)
	defer removeIfEmpty(filepath.Dir(binary))
	defer discard(binary, contract, current)

	f.contract.Version = f.Tag // Updates compare it with tags, whatever the publisher wrote.
	document, err := f.contract.MarshalJSON()
	if err != nil {
		return err
	}
	if err := p.Source.fetch(ctx, f.release, "plugin", staged(binary)); err != nil {
		return err
	}
	if err := writeFile(staged(contract), bytes.NewReader(document), 0o644); err != nil {
		return err
	}
	if err := writeLink(staged(current), binary); err != nil {
		return err
	}
	return commit(swap{path: binary}, swap{path: contract}, swap{path: current})
}

// Remove deletes every major version of a plugin and its contract, also after an install that was killed.
func (p *Plugins) Remove(name string) error {
	if _, err := rpp.Plugin(name); err != nil {
		return err
	}
	folder := p.Root.folder(name)
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return p.notInstalled(name)
	}
	unlock, err := lock(folder)
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	paths := []string{p.Root.current(name), p.Root.contract(name)}
	for _, entry := range entries {
		if entry.Name() != lockName {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// WarnOfDependents names the installed plugins that need one of those just removed.
func (p *Plugins) WarnOfDependents(removed []string) {
	remaining, _ := p.Root.List()
	for _, plugin := range remaining {
		for _, want := range plugin.needs.Mandatory {
			if slices.Contains(removed, want.Name) {
				p.Source.warn("the installed plugin %s needs %s", plugin.Name, want)
			}
		}
	}
}

// Names returns the names of the installed plugins.
func (r Root) Names() ([]string, error) {
	installed, err := r.List()
	names := make([]string, len(installed))
	for i, plugin := range installed {
		names[i] = plugin.Name
	}
	return names, err
}

func (p *Plugins) notInstalled(name string) error {
	names, _ := p.Root.Names()
	if closest := suggest.Closest(name, names); closest != "" {
		return fmt.Errorf("not installed in %s: did you mean %s?", p.Root, closest)
	}
	return fmt.Errorf("not installed in %s", p.Root)
}
