package sveltos

import (
	"precast.dev/precast/internal/base/parallel"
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

	centralizedStencil, managedStencil *node.Stencil
	companions                         []*node.Node

	image               string
	imageFollowsVersion bool
	// imagePatch and webhookLabel implement settings that Sveltos has no flag for. Either may be nil.
	imagePatch, webhookLabel *namedPatch
	tokenPatches             parallel.Cache[tokenSlots, []*namedPatch]
	templateHistories        parallel.Cache[templateID, []generate.Step]
	// global is nil where no ConfigMap of global patches is set.
	global *patchSet
	// unnamedGlobal is set if global is nil and an input ConfigMap has the chart's default name, since Sveltos still reads that one.
	unnamedGlobal *object.Object
}

func newComponent(k *kind, s *settings, library *library) *component {
	c := &component{kind: k, settings: s, companions: k.companions(s.Namespace)}
	c.global, c.unnamedGlobal = library.globalFor(k, s)
	c.centralizedStencil, c.managedStencil = k.stencil(c.variant(false)), k.stencil(c.variant(true))
	c.image, c.imageFollowsVersion = c.readImage(library.findings)
	if c.image != k.image(c.variant(false)) {
		c.imagePatch = settingPatch(s.cause(k.setting, "image"), add(node.String(c.image), containerPath.Child("image")))
	}
	if s.AzureIdentity == schemas.AzureIdentityWebhookLabel {
		c.webhookLabel = settingPatch(s.cause("azureIdentity"), add(node.String("true"), podLabelsPath.Child(azureUseLabel)))
	}
	return c
}

func (c *component) variant(managed bool) variant {
	s := c.settings
	return variant{version: s.Version, namespace: s.Namespace, registry: s.Registry, nats: s.Agent.NATS, managed: managed}
}

func add(value *node.Node, path node.Path) patch.Operation {
	return patch.Operation{Op: "add", Path: node.Pointer(path...), Value: value}
}
