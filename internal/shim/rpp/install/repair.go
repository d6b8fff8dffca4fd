package install

import (
	"context"
	"fmt"

	"precast.dev/precast/internal/shim/rpp"
)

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
	return p.installRelease(ctx, name, &installable{release: r, contract: contract})
}
