package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/shim/rpp"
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

// Install installs the best version that choice allows and whose requirements are met, and makes it current. A failure changes nothing.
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
	if err != nil {
		return change, err
	} else if len(candidates) == 0 || candidates[0].Is(installed) {
		return change, p.repair(ctx, name, image, installed)
	}
	best, refused, err := p.firstInstallable(ctx, name, image, candidates)
	if err != nil {
		return Change{}, err
	}
	canKeepInstalled := installed.Known() && !choice.Version.Known() && candidates[0].number.Major() == installed.number.Major()
	if best == nil && !canKeepInstalled {
		return Change{}, fmt.Errorf("requirements are not met:\n  %s", strings.Join(refused.lines(), "\n  "))
	}
	for _, line := range refused.lines() {
		p.Source.warn("%s: skipped %s", name, line)
	}
	if best == nil {
		return change, p.repair(ctx, name, image, installed)
	}
	change.To = best.Version
	return change, p.installRelease(ctx, name, best)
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

// installable is a release whose requirements are met.
type installable struct {
	release
	contract Contract
	warnings []string
}

// firstInstallable returns the first candidate whose requirements are met, or nil, and why each earlier one was rejected.
func (p *Plugins) firstInstallable(ctx context.Context, name string, image rpp.Image, candidates []Version) (*installable, refusals, error) {
	others, err := p.Root.List()
	if err != nil {
		return nil, nil, err
	}
	others = slices.DeleteFunc(others, func(other Installed) bool { return other.Name == name })
	var refused refusals
	for _, version := range candidates {
		r, contract, err := p.Source.pluginRelease(ctx, name, image, version)
		if err != nil {
			return nil, nil, err
		}
		verdict, err := p.judge(name, version, contract.Requirements, others)
		if err != nil {
			return nil, nil, err
		}
		if len(verdict.unmet) == 0 {
			return &installable{r, contract, verdict.warnings}, refused, nil
		}
		refused = append(refused, refusal{version, rpp.Printable(strings.Join(verdict.unmet, "; "))})
	}
	return nil, refused, nil
}

type refusal struct {
	version Version
	why     string
}

// refusals is in the order tried, newest first.
type refusals []refusal

// lines returns one line for each run of consecutive versions with the same reason, since a plugin may have hundreds of versions.
func (r refusals) lines() (lines []string) {
	for len(r) > 0 {
		versions, last := r[0].version.Tag, 0
		for last+1 < len(r) && r[last+1].why == r[0].why {
			last++
		}
		if last > 0 {
			versions += " down to " + r[last].version.Tag
		}
		lines, r = append(lines, versions+": "+r[0].why), r[last+1:]
	}
	return lines
}

func (p *Plugins) installRelease(ctx context.Context, name string, f *installable) error {
	for _, warning := range f.warnings {
		p.Source.warn("%s %s: %s", name, f.Tag, warning)
	}
	binary, contract, current := p.Root.binary(name, f.Version), p.Root.contract(name), p.Root.current(name)
	defer removeIfEmpty(filepath.Dir(binary))
	defer discard(binary, contract, current)

	f.contract.Version = f.Tag // Updates compare this field with tags, so it replaces the publisher's value.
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

func (p *Plugins) notInstalled(name string) error {
	names, _ := p.Root.Names()
	if closest := text.Closest(name, names); closest != "" {
		return fmt.Errorf("not installed in %s: did you mean %s?", p.Root, closest)
	}
	return fmt.Errorf("not installed in %s", p.Root)
}
