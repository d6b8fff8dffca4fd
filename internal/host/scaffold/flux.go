package scaffold

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

// Flux plans a workflow that renders a folder to a branch, and the objects by which Flux applies that branch.
func Flux(dir string) (*Plan, error) {
	f, err := openFleet(dir)
	if err != nil {
		return nil, err
	}
	_, below, err := placeInRepository(dir)
	if err != nil {
		return nil, err
	}
	if strings.Contains(below, "${{") {
		return nil, fmt.Errorf("GitHub would read the ${{ in %s as an expression; rename the folder", below)
	}
	f.addInputs(values{ProtectClusters: true})
	const sync = asideFolder + "/flux/sync.yaml"
	top, _ := filepath.Rel(filepath.FromSlash(below), ".") // below has no "..".
	workflow := path.Join(filepath.ToSlash(top), ".github/workflows/precast-render.yaml")
	f.add(workflow, "flux-workflow", values{Path: notAnOption(below)})
	f.add(sync, "flux-sync", values{})
	if f.kustomized || f.config != nil && node.Text(f.spec(), "inputs", "protectClusters") != string(schemas.Always) {
		f.step("Set spec.inputs.protectClusters: Always in your RenderConfig, so that Flux never deletes a cluster.")
	}
	f.step(setSourceVariables)
	f.step("Check the branch that %s runs on, and push. It creates the branch rendered.", f.path(workflow))
	f.step("Set url in %s, and add its objects to what Flux applies.", f.path(sync))
	f.step("If a Flux Kustomization applies the inputs today, set its prune to false before you remove them from it.")
	return f.Plan, nil
}
