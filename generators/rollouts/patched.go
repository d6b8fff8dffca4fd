package rollouts

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
)

var configHashPath = node.Path{"spec", "template", "metadata", "annotations", configHashAnnotation}

// withPatches applies the Patches to one install. The controller reads its ConfigMap only at start,
// so the config hash follows the patched data, and survives a Patch that replaces the pod's annotations.
func withPatches(in *generate.Inputs, install []*generate.Object) []*generate.Object {
	if len(in.Patches) == 0 {
		return install
	}
	patched, config, deployment := patches.Objects(in, install), indexOf(install, "ConfigMap"), indexOf(install, "Deployment")
	hash := node.Text(install[deployment].Build(), configHashPath...)
	if data := node.Get(patched[config].Build(), "data"); !node.Equal(data, node.Get(install[config].Build(), "data")) {
		hash = dataHash(data)
	}
	if built := patched[deployment].Build(); hash != "" && hash != node.Text(built, configHashPath...) {
		cause := generate.Cause{Kind: generate.ByDefault, Name: "hash of " + patched[config].String()}
		if i := slices.IndexFunc(patched[config].PatchResults, func(r generate.PatchResult) bool { return r.Changed }); i >= 0 {
			cause = patched[config].PatchResults[i].Of.Cause
		}
		patched[deployment] = patched[deployment].WithSteps(generate.Step{Cause: cause, Node: node.With(built, node.String(hash), configHashPath...)})
	}
	return patched
}

func indexOf(install []*generate.Object, kind string) int {
	return slices.IndexFunc(install, func(o *generate.Object) bool { return o.Kind == kind })
}

// dataHash does not depend on the order of the keys.
func dataHash(data *node.Node) string {
	values := map[string]string{}
	for key, value := range node.Fields(data) {
		values[key] = node.Text(value)
	}
	return fmt.Sprintf("%x", sha256.Sum256(node.JSON(node.StringMap(values))))
}
