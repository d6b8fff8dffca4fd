package install

import (
	"context"
	"fmt"

	"precast.dev/precast/internal/shim/rpp"
)

// keep returns what is left to install when the installed version stays: the plugins that it lacks, and with Force itself.
func (p *Plugins) keep(ctx context.Context, planner *planner, image rpp.Image, version Version) ([]step, error) {
	name := image.Name()
	if p.Force {
		published, err := p.Source.candidates(ctx, image, Choice{Version: version}, version)
		if err != nil {
			return nil, err
		}
		steps, refused, err := planner.choose(ctx, plan{}, image, published)
		if err == nil && steps == nil {
			err = refused.asError()
		}
		return steps, err
	}
	if err := p.repair(ctx, name, image, version); err != nil {
		return nil, err
	}
	plugin, _ := p.Root.Find(name)
	steps, v, err := planner.judge(ctx, plan{}, name, version, plugin.contract)
	switch {
	case err != nil:
		p.Source.warn("%s %s was not checked: %v", name, version, err)
		return nil, ctx.Err()
	case len(v.unmet) > 0:
		p.Source.warn("d8 will not run %s %s: %s; --version picks another", name, version, v.why())
		return nil, nil
	}
	for _, warning := range v.warnings {
		p.Source.warn("%s %s: %s", name, version, warning)
	}
	return steps, nil
}

// repair reinstalls the installed version if it does not run or its contract is missing.
func (p *Plugins) repair(ctx context.Context, name string, image rpp.Image, version Version) error {
	_, broken := askVersion(ctx, p.Root.current(name))
	if plugin, _ := p.Root.Find(name); broken == nil && plugin.Version.Known() || ctx.Err() != nil {
		return ctx.Err()
	}
	switch err := p.reinstall(ctx, name, image, version); {
	case err == nil:
		p.Source.warn("%s %s was damaged, and is installed again", name, version)
	case broken == nil: // It may be the user's own build.
		p.Source.warn("%s %s has no contract, and could not be installed again: %v", name, version, err)
	default:
		return fmt.Errorf("%s does not run (%w), and could not be installed again: %w", version, broken, err)
	}
	return nil
}

func (p *Plugins) reinstall(ctx context.Context, name string, image rpp.Image, version Version) error {
	published, err := p.Source.candidates(ctx, image, Choice{Version: version}, version)
	if err != nil {
		return err
	}
	r, contract, err := p.Source.pluginRelease(ctx, name, image, published[0])
	if err != nil {
		return err
	}
	_, err = p.execute(ctx, Change{Name: name}, []step{{release: r, contract: contract}}, Choice{Version: version})
	return err
}
