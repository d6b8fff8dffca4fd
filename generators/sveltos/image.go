package sveltos

import (
	"slices"
	"strings"

	"github.com/distribution/reference"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/schemas"
)

// sveltosImage returns the image that Sveltos itself would run.
func (c *component) sveltosImage() string {
	return sveltos.Repository(c.settings.Registry, c.name) + c.variant().imageVersion()
}

// readImage returns the image with the agent's setting applied, and whether its tag or digest is the release's.
func (c *component) readImage(findings *finding.List) (image string, followsVersion bool) {
	setting := c.kind.settings(c.settings).Image
	if setting == "" {
		return c.sveltosImage(), true
	}
	parsed, err := reference.Parse(setting)
	if err != nil {
		findings.Add(finding.New(finding.InvalidImage, c.settings.at(c.setting, "image"), "%q is not an image: %v", setting, err).
			WithFix("write REGISTRY/REPOSITORY, with an optional :TAG or @DIGEST"))
		return c.sveltosImage(), false
	}
	if named, ok := parsed.(reference.Named); ok && reference.IsNameOnly(named) {
		return setting + c.variant().imageVersion(), true
	}
	return setting, false
}

// imageLacksDigest reports whether the image uses the release tag because precast knows no digest for the release.
func (c *component) imageLacksDigest() bool {
	return c.imageFollowsVersion && c.digest == ""
}

// imageWarnings returns one warning for each kind of agent that still runs the release tag, instead of a digest, after patching.
func imageWarnings(agents []*instance) finding.List {
	var findings finding.List
	warned := map[*component]bool{}
	for _, a := range agents {
		if a.runsUnpinnedImage && !warned[a.component] {
			warned[a.component] = true
			place := a.settings.at(a.setting, "image")
			findings.Add(finding.New(sveltos.ImageDigestUnknown, place,
				"no digest of %s %s is confirmed, so it runs %s; Sveltos sets a digest, and replacing the tag restarts the agent",
				a.kind.name, a.settings.Version, a.image,
			))
		}
	}
	return findings
}

// pinWarnings reports image settings that only repeat one release's own image. Sveltos changes --version with each upgrade, and an override does not.
func pinWarnings(components []*component, agents []*instance) finding.List {
	var findings finding.List
	for _, c := range components {
		if c.settings.Mode == schemas.ModeOverrides && c.pinsSveltosImage() && slices.ContainsFunc(agents, func(a *instance) bool { return a.component == c }) {
			findings.Add(finding.New(sveltos.AgentImagePinned, c.settings.at(c.setting, "image"),
				"pins Sveltos' own image of %s, so after an upgrade of Sveltos the agents would run this image with the new --version", c.name))
		}
	}
	return findings
}

// pinsSveltosImage counts any digest in Sveltos' repository, since a pin that an upgrade has left behind is no longer that of the release.
func (c *component) pinsSveltosImage() bool {
	version, isOwn := strings.CutPrefix(c.kind.settings(c.settings).Image, sveltos.Repository(c.settings.Registry, c.name))
	return isOwn && (strings.HasPrefix(version, "@") || version == ":"+c.settings.Version || strings.HasPrefix(version, ":"+c.settings.Version+"@"))
}
