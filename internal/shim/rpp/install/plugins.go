package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/shim/rpp"
)

// Plugins manages the plugins under one root.
type Plugins struct {
	Source  *Source
	Root    Root
	Cluster Cluster
	// SkipClusterChecks turns what the cluster lacks into warnings.
	SkipClusterChecks bool
	// Force downloads the chosen version even if it is installed.
	Force bool
}

// Update is Install for a plugin that must be there already.
func (p *Plugins) Update(ctx context.Context, name string, choice Choice) (Change, error) {
	if _, ok := p.Root.Find(name); !ok {
		return Change{}, p.notInstalled(name)
	}
	return p.Install(ctx, name, choice)
}

// Install installs the best version that choice allows and whose requirements are met, with the plugins that it needs. A failure changes nothing.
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
	candidates, err := p.Source.candidates(ctx, image, choice, installed)
	if err != nil {
		return Change{}, err
	}
	planner, err := p.newPlanner(choice)
	if err != nil {
		return Change{}, err
	}
	steps, refused, err := planner.choose(ctx, plan{}, image, slices.DeleteFunc(candidates, installed.Is))
	if err != nil {
		return Change{}, err
	} else if steps == nil && !choice.allowsKeeping(installed) {
		return Change{}, refused.asError()
	}
	p.Source.warnOfSkipped(name, refused)
	if steps == nil {
		if steps, err = p.keep(ctx, planner, image, installed); err != nil {
			return Change{}, err
		}
	}
	return p.execute(ctx, Change{Name: name, From: installed, To: installed, Path: p.Root.current(name)}, steps, choice)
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

// execute downloads every step before it switches to any, and adds them to the change. The caller holds the lock of the plugin that change names.
func (p *Plugins) execute(ctx context.Context, change Change, steps []step, choice Choice) (Change, error) {
	var swaps []swap
	for _, s := range steps {
		name := s.image.Name()
		binary, contract, current := p.Root.binary(name, s.Version), p.Root.contract(name), p.Root.current(name)
		if name == change.Name {
			change.To, change.Downloaded = s.Version, true
		} else {
			unlock, err := lock(p.Root.folder(name))
			if err != nil {
				return Change{}, err
			}
			defer unlock()
			before, _ := p.Root.Find(name)
			change.Needed = append(change.Needed, Change{Name: name, From: before.Version, To: s.Version, Path: current, Downloaded: true})
		}
		defer removeIfEmpty(filepath.Dir(binary))
		defer discard(binary, contract, current)
		if err := p.stage(ctx, s); err != nil {
			if name != change.Name {
				err = fmt.Errorf("it needs plugin %s: %w", name, err)
			}
			return Change{}, err
		}
		swaps = append(swaps, swap{path: binary}, swap{path: contract}, swap{path: current})
	}
	if err := p.checkPrintedVersions(ctx, steps, choice); err != nil {
		return Change{}, err
	}
	// d8 runs no plugin while a stray file lies among the contracts, so they wait until the slow part is over.
	for _, s := range steps {
		if err := p.stageContract(s); err != nil {
			return Change{}, err
		}
	}
	return change, commit(swaps...)
}

func (p *Plugins) stage(ctx context.Context, s step) error {
	name := s.image.Name()
	for _, warning := range s.warnings {
		p.Source.warn("%s %s: %s", name, s.Tag, warning)
	}
	binary := p.Root.binary(name, s.Version)
	if err := p.Source.fetch(ctx, s.release, "plugin", staged(binary)); err != nil {
		return err
	}
	return writeLink(staged(p.Root.current(name)), binary)
}

func (p *Plugins) stageContract(s step) error {
	s.contract.Version = s.Tag // Updates compare this field with tags, so it replaces the publisher's value.
	document, err := s.contract.MarshalJSON()
	if err != nil {
		return err
	}
	return writeFile(staged(p.Root.contract(s.image.Name())), bytes.NewReader(document), 0o644)
}

func (p *Plugins) notInstalled(name string) error {
	names, _ := p.Root.Names()
	if closest := text.Closest(name, names); closest != "" {
		return fmt.Errorf("not installed in %s: did you mean %s?", p.Root, closest)
	}
	return fmt.Errorf("not installed in %s", p.Root)
}
