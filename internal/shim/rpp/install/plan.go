package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/shim/rpp"
)

// isBuiltIn reports whether d8 has a command of that name, which meets a need for the plugin at any version.
func isBuiltIn(name string) bool { return name == "delivery-kit" || name == "package" }

// step is a release to install, whose requirements are met once the steps before it are done.
type step struct {
	release
	contract Contract
	warnings []string
}

// plan is a search for versions, so far. It is never changed in place, so a version that is refused leaves nothing in it.
type plan struct {
	steps []step
	// waiting names the plugins whose needs are being met, outermost first.
	waiting []string
}

func (p plan) find(name string) (Version, bool) {
	if i := slices.IndexFunc(p.steps, func(s step) bool { return s.image.Name() == name }); i >= 0 {
		return p.steps[i].Version, true
	}
	return Version{}, false
}

// planner chooses versions in d8's order: needs as they are listed, each at the newest version that fits. It writes nothing.
type planner struct {
	*Plugins
	installed []Installed
	// choice is for the outermost plugin. With a major, an installed plugin that it needs may leave its own too.
	choice Choice

	// The versions of one plugin mostly need the same others, so each is fetched once.
	published map[rpp.Image][]Version
	fetched   map[string]step
}

func (p *Plugins) newPlanner(choice Choice) (*planner, error) {
	installed, err := p.Root.List()
	return &planner{p, installed, choice, map[rpp.Image][]Version{}, map[string]step{}}, err
}

// choose extends a plan by the first candidate that fits and by what that needs, and says why each earlier one does not. If none fits, there are no steps.
func (p *planner) choose(ctx context.Context, sofar plan, image rpp.Image, candidates []Version) ([]step, refusals, error) {
	var refused refusals
	for _, version := range candidates {
		s, err := p.fetch(ctx, image, version)
		if err != nil {
			return nil, nil, err
		}
		if _, err := s.build(); err != nil {
			refused = append(refused, refusal{version, err.Error()})
			continue
		}
		steps, v, err := p.judge(ctx, sofar, image.Name(), version, s.contract)
		if err != nil {
			return nil, nil, err
		}
		if len(v.unmet) == 0 {
			s.warnings = v.warnings
			return append(slices.Clip(steps), s), refused, nil
		}
		refused = append(refused, refusal{version, v.why()})
	}
	return nil, refused, nil
}

func (p *planner) fetch(ctx context.Context, image rpp.Image, version Version) (s step, err error) {
	key := image.Name() + ":" + version.Tag
	if s, ok := p.fetched[key]; ok {
		return s, nil
	}
	if s.release, s.contract, err = p.Source.pluginRelease(ctx, image.Name(), image, version); err == nil {
		p.fetched[key] = s
	}
	return s, err
}

// judge holds one version to its contract, and returns the plan's steps with those that it needs.
// It fails only when the cluster or the proxy cannot be asked, which says nothing in favour of an older version.
func (p *planner) judge(ctx context.Context, sofar plan, name string, version Version, contract Contract) ([]step, verdict, error) {
	if err := contract.check(); err != nil {
		return nil, verdict{unmet: []string{"d8 refuses its contract: " + err.Error()}}, nil //nolint:nilerr // An older version may do.
	}
	i := indexOf(p.installed, name)
	isAskedFor := p.choice.Version.Known() && len(sofar.waiting) == 0
	replacesWorking := i >= 0 && !p.installed[i].contract.Requirements.concernCluster() && !isAskedFor
	v, err := p.judgeCluster(contract.Requirements, replacesWorking)
	if err != nil {
		return nil, v, fmt.Errorf("%s %w", version, err)
	}
	if v.unmet = append(v.unmet, p.brokenDependents(sofar, name, version)...); len(v.unmet) > 0 {
		return nil, v, nil
	}
	wants := contract.Requirements.Plugins
	isMoot := func(want requirement) bool { return want.Name == name || isBuiltIn(want.Name) }
	sofar.waiting = append(slices.Clip(sofar.waiting), name)
	for _, want := range slices.DeleteFunc(slices.Clone(wants.Mandatory), isMoot) {
		var why string
		if sofar.steps, why, err = p.provide(ctx, sofar, want); err != nil {
			return nil, v, fmt.Errorf("%s needs plugin %s: %w", version, rpp.Printable(want.String()), err)
		} else if why != "" {
			return nil, verdict{unmet: []string{fmt.Sprintf("it needs plugin %s, %s", want, why)}}, nil
		}
	}
	// The new steps may have needs of this plugin, and a later one may have moved an earlier one.
	v.unmet = p.brokenDependents(sofar, name, version)
	for _, want := range slices.DeleteFunc(wants.all(), isMoot) {
		if have, present := p.versionAfter(ctx, sofar, want.Name); present {
			v.require("plugin "+want.String(), misfit(want.Constraint, have))
		}
	}
	return sofar.steps, v, nil
}

// versionAfter returns the version that a plugin has once the plan is done.
func (p *planner) versionAfter(ctx context.Context, sofar plan, name string) (version Version, present bool) {
	if version, planned := sofar.find(name); planned {
		return version, true
	}
	i := indexOf(p.installed, name)
	if i < 0 {
		return Version{}, false
	}
	if !p.installed[i].Version.Known() {
		p.installed[i].Version, _ = askVersion(ctx, p.Root.current(name))
	}
	return p.installed[i].Version, true
}

// provide returns the plan's steps with those that meet one mandatory need, or why there are none. It downgrades nothing.
func (p *planner) provide(ctx context.Context, sofar plan, want requirement) (steps []step, why string, err error) {
	have, present := p.versionAfter(ctx, sofar, want.Name)
	_, planned := sofar.find(want.Name)
	image, nameErr := rpp.Plugin(want.Name)
	switch why = misfit(want.Constraint, have); {
	case slices.Contains(sofar.waiting, want.Name):
		return nil, "which is a cycle: " + strings.Join(sofar.waiting, " -> ") + " -> " + want.Name, nil
	case present && (why == "" || planned || !have.Known()):
		return sofar.steps, why, nil
	case nameErr != nil:
		return nil, "but " + nameErr.Error(), nil //nolint:nilerr // An older version may do.
	}
	published, known := p.published[image]
	if !known {
		if published, err = p.Source.Versions(ctx, image); err != nil && !errors.Is(err, rpp.ErrNotFound) {
			return nil, "", err
		}
		p.published[image] = published
	}
	steps, refused, err := p.choose(ctx, sofar, image, slices.DeleteFunc(slices.Clone(published), func(v Version) bool {
		isReachable := !present || v.upgrades(have) || p.choice.Major != nil && v.number.GreaterThan(have.number)
		return !isReachable || !v.isStableOf(image) || misfit(want.Constraint, v) != ""
	}))
	switch {
	case err != nil || steps != nil:
		return steps, "", err
	case len(refused) > 0:
		return nil, fmt.Sprintf("whose %s does not fit: %s", refused[0].version, refused[0].why), nil
	case present:
		return nil, why + ", and no update of it fits", nil
	case len(published) == 0:
		return nil, "which is not published", nil
	}
	return nil, "which no stable version meets", nil
}

// brokenDependents holds a version to the installed contracts, even of plugins that the plan replaces, and to the planned ones.
func (p *planner) brokenDependents(sofar plan, name string, version Version) (unmet []string) {
	check := func(wants needs, format, other string) {
		for _, want := range wants.all() {
			if want.Name != name || other == name {
				continue
			}
			if why := misfit(want.Constraint, version); why != "" {
				unmet = append(unmet, fmt.Sprintf(format, other, want, why))
			}
		}
	}
	for _, other := range p.installed {
		check(other.needs(), "the installed plugin %s needs %s, %s (to move both, remove %[1]s and install it again afterwards)", other.Name)
	}
	for _, s := range sofar.steps {
		check(s.contract.Requirements.Plugins, "plugin %s needs %s, %s", s.image.Name())
	}
	return unmet
}
