package sveltos

import (
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// instance is one agent of one cluster.
type instance struct {
	*component
	cluster *cluster
	// managed is true if the agent runs in the managed cluster, and false if it runs in the management cluster.
	managed  bool
	pin      *pin
	override *patchSet

	// The remaining fields are set by evaluate.

	*template
	name string
	// parts are the Deployment and then, in a managed cluster, its companions.
	parts []part
	// shadowed are the global patches that match the agent, but are replaced by its cluster's override.
	shadowed          []*namedPatch
	lacksAzureToken   bool
	runsUnpinnedImage bool
	// lacksHeld is a patch that the template holds and the agent does not get, and emptyArguments are those that nothing has filled in.
	lacksHeld      *heldPatch
	emptyArguments []string
	// overrideHash is that of the generated override, if the agent gets one. overridesFor sets it.
	overrideHash string
}

func (a *instance) identity() sveltos.Identity {
	return sveltos.Identity{Cluster: a.cluster.ID, Feature: a.feature}
}

// evaluate works out which patches the agent's objects get, and what is wrong with the result.
// It keeps the list of patches and not the trees, which are quick to build again.
func (a *instance) evaluate() *instance {
	held, others := a.chooseTemplate()
	a.parts = append(make([]part, 0, 1+len(a.companions)), part{applied: held, held: len(held)})
	a.evaluateDeployment(&a.parts[0], others)
	for _, companion := range a.companions {
		a.parts = append(a.parts, part{companion: companion})
		w := a.startPatching(&a.parts[len(a.parts)-1])
		w.applyMatching(a.patches())
		w.applyUserPatches()
		a.recordShadowed(&w)
	}
	a.blameGuess()
	return a
}

func (a *instance) evaluateDeployment(p *part, patches []*namedPatch) {
	w := a.startPatching(p)
	a.recordShadowed(&w)
	w.applyMatching(a.settingPatches())
	w.applyMatching(patches)
	w.applyUserPatches()
	if a.needsAzureToken() && a.settings.AzureIdentity == schemas.AzureIdentityProjectedToken {
		w.applyMatching(a.projectedToken(w.current))
	}
	if !p.failed() {
		_, container := a.findContainer(w.current)
		a.lacksAzureToken = a.needsAzureToken() && !hasAzureLabel(w.current) && !hasTokenFile(container)
		a.runsUnpinnedImage = a.imageLacksDigest() && node.Text(container, "image") == a.image
		a.emptyArguments = a.unfilledIn(container)
	}
}

func (a *instance) deploymentName() string {
	switch {
	case a.managed:
		return a.managedName
	case a.pin != nil:
		return a.pin.name
	}
	return a.identity().Name()
}

// settingPatches go before the user's patches, which may therefore override them.
func (a *instance) settingPatches() []*namedPatch {
	var patches []*namedPatch
	if a.imagePatch != nil {
		patches = append(patches, a.imagePatch)
	}
	if a.webhookLabel != nil && a.needsAzureToken() {
		patches = append(patches, a.webhookLabel)
	}
	return patches
}

// patches returns, in order, the user's patches whose targets are matched against this agent.
func (a *instance) patches() []*namedPatch {
	switch {
	case a.override == nil || a.override == a.global:
		return a.global.all()
	case a.settings.OverridePolicy == schemas.OverrideMerge:
		return slices.Concat(a.global.all(), a.override.patches)
	}
	return a.override.patches
}

func (a *instance) recordShadowed(w *patching) {
	if a.override == nil || a.override == a.global || a.settings.OverridePolicy == schemas.OverrideMerge {
		return
	}
	for _, global := range a.global.all() {
		if w.isMeant(global) && !slices.Contains(a.shadowed, global) {
			a.shadowed = append(a.shadowed, global)
		}
	}
}

// findContainer returns the agent's own container, which a patch may have moved or removed.
func (a *instance) findContainer(deployment *node.Node) (index int, container *node.Node) {
	for i, container := range node.Items(node.Get(deployment, "spec", "template", "spec", "containers")) {
		if node.Text(container, "name") == a.container {
			return i, container
		}
	}
	return -1, nil
}
