package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"precast.dev/precast/internal/shim/rpp"
)

// checkPrintedVersions covers what no contract tells: d8 compares a constraint with what the needed plugin prints, which must be a
// version alone. It fails if the staged steps would stop d8 from running a plugin that it runs now, unless the user chose the version.
func (p *Plugins) checkPrintedVersions(ctx context.Context, steps []step, choice Choice) error {
	installed, err := p.Root.List()
	if err != nil {
		return err
	}
	stagedPrograms := map[string]string{}
	for _, s := range steps {
		stagedPrograms[s.image.Name()] = staged(p.Root.binary(s.image.Name(), s.Version))
	}
	afterwards := func(name string) string { return cmp.Or(stagedPrograms[name], p.Root.current(name)) }
	check := func(name string, version Version, wants needs) error {
		why := unreadableNeed(ctx, wants, afterwards)
		if why == "" {
			return nil
		}
		if i := indexOf(installed, name); i >= 0 && !choice.Version.Known() && unreadableNeed(ctx, installed[i].needs(), p.Root.current) == "" {
			return fmt.Errorf("d8 would no longer run %s: %s; choose a version with --version", name, why)
		}
		p.Source.warn("d8 will not run %s %s: %s; --version picks another", name, version, why)
		return nil
	}
	isStaged := func(name string) bool { return stagedPrograms[name] != "" }
	for _, s := range steps {
		if err := check(s.image.Name(), s.Version, s.contract.Requirements.Plugins); err != nil {
			return err
		}
	}
	for _, other := range installed {
		if !isStaged(other.Name) && slices.ContainsFunc(other.needs().all(), func(want requirement) bool { return isStaged(want.Name) }) {
			if err := check(other.Name, other.Version, other.needs()); err != nil {
				return err
			}
		}
	}
	return nil
}

// unreadableNeed says which needed plugin prints something other than a version, or returns "".
func unreadableNeed(ctx context.Context, wants needs, programOf func(name string) string) string {
	for _, want := range wants.all() {
		if _, err := rpp.Plugin(want.Name); err != nil || want.Constraint == "" || isBuiltIn(want.Name) {
			continue
		}
		printed, err := printVersion(ctx, programOf(want.Name))
		if _, notVersion := semver.NewVersion(printed.stdout); err == nil && notVersion != nil {
			return fmt.Sprintf("plugin %s prints %q, and not a version alone", want.Name, printed.stdout)
		}
	}
	return ""
}
