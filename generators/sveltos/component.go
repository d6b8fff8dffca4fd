package sveltos

import (
	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// component is a kind of agent under one run's settings: all that its instances share.
type component struct {
	*kind
	settings *settings

	centralizedStencil, managedStencil *node.Stencil
	companions                         []*node.Node

	image               string
	imageFollowsVersion bool
	// imagePatch and webhookLabel carry out settings that Sveltos has no flag for. Either may be nil.
	imagePatch, webhookLabel *namedPatch
	tokenPatches             parallel.Cache[tokenSlots, []*namedPatch]
	templateHistories        parallel.Cache[templateID, []generate.Step]
	// global is nil where no ConfigMap of global patches is set.
	global *patchSet
	// unnamedGlobal is then any ConfigMap under the chart's name, which Sveltos reads all the same.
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
