package sveltos

import (
	"cmp"

	"github.com/distribution/reference"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
)

// image returns the image that Sveltos itself would run.
func (k *kind) image(v variant) string {
	return cmp.Or(v.registry, "docker.io") + "/projectsveltos/" + k.name + k.imageVersion(v.version)
}

func (k *kind) imageVersion(release string) string {
	if digest, confirmed := k.digests[release]; confirmed {
		return "@sha256:" + digest
	}
	return ":" + release
}

// readImage returns the image with the agent's setting applied, and whether its tag or digest is the release's.
func (c *component) readImage(findings *finding.List) (image string, followsVersion bool) {
	setting := c.kind.settings(c.settings).Image
	if setting == "" {
		return c.kind.image(c.variant(false)), true
	}
	parsed, err := reference.Parse(setting)
	if err != nil {
		findings.Add(finding.New(finding.InvalidImage, c.settings.at(c.setting, "image"), "%q is not an image: %v", setting, err).
			WithFix("write REGISTRY/REPOSITORY, with an optional :TAG or @DIGEST"))
		return c.kind.image(c.variant(false)), false
	}
	if named, ok := parsed.(reference.Named); ok && reference.IsNameOnly(named) {
		return setting + c.imageVersion(c.settings.Version), true
	}
	return setting, false
}

// imageLacksDigest reports whether the image uses the release tag because precast knows no digest for the release.
func (c *component) imageLacksDigest() bool {
	return c.imageFollowsVersion && c.digests[c.settings.Version] == ""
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
			).WithFix("copy the image of a running %s into %s", a.kind.name, place.Field))
		}
	}
	return findings
}
