package sveltos

import (
	"cmp"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// component is one kind of agent combined with the run's settings. It holds what the instances of all clusters share.
type component struct {
	*kind
	settings *settings

	// given is what the SveltosRelease among the inputs says of this agent, if anything, and digest is its or the built-in one.
	given              schemas.ReleasedAgent
	digest             string
	placementTemplates parallel.Cache[schemas.Placement, []*template]

	image               string
	imageFollowsVersion bool
	// webhookLabel implements a setting that Sveltos has no flag for. It may be nil.
	webhookLabel      *namedPatch
	tokenPatches      parallel.Cache[tokenSlots, []*namedPatch]
	templateHistories parallel.Cache[templateID, []generate.Step]
	formatted         parallel.Cache[bodyAndTarget, encoded]
	// global is nil where no ConfigMap of global patches is set.
	global *patchSet
	// unnamedGlobal is set if global is nil and an input ConfigMap has the chart's default name, since Sveltos still reads that one.
	unnamedGlobal *object.Object
}

func newComponent(k *kind, s *settings, library *library) *component {
	c := &component{kind: k, settings: s, given: *sveltos.AgentIn(&s.release.SveltosReleaseSpec, k.name)}
	c.digest = cmp.Or(c.given.Digest, k.builtIn(s.Version).Digest)
	c.global, c.unnamedGlobal = library.globalFor(k, s)
	c.image, c.imageFollowsVersion = c.readImage(library.findings)
	if s.AzureIdentity == schemas.AzureIdentityWebhookLabel {
		c.webhookLabel = sharedPatch(s.cause("azureIdentity"), add(node.String("true"), podLabelsPath.Child(azureUseLabel)))
	}
	return c
}

func (c *component) variant() variant {
	s := c.settings
	return variant{version: s.Version, digest: c.digest, namespace: s.Namespace, registry: s.Registry, nats: s.Agent.NATS}
}

// templatesFor returns the given templates of a placement, or else the built-in one. They are prepared on first use.
func (c *component) templatesFor(managed bool) []*template {
	placement := placementOf(managed)
	return c.placementTemplates.Get(placement, func() []*template {
		if given := c.prepare(c.given, c.settings.release.source, placement); len(given) > 0 {
			return given
		}
		return c.prepare(c.builtIn(c.settings.Version), nil, placement)
	})
}

func (c *component) prepare(agent schemas.ReleasedAgent, release *object.Object, placement schemas.Placement) []*template {
	var templates []*template
	for i, data := range agent.Templates {
		if data.Placement == placement {
			templates = append(templates, c.newTemplate(data, release, i))
		}
	}
	return templates
}

func placementOf(managed bool) schemas.Placement {
	if managed {
		return schemas.PlacementManaged
	}
	return schemas.PlacementManagement
}

func add(value *node.Node, path node.Path) patch.Operation {
	return patch.Operation{Op: "add", Path: node.Pointer(path...), Value: value}
}
