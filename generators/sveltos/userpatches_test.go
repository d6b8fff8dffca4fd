package sveltos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/schemas"
)

var userBodies = slices.Concat(testBodies, []string{
	`- {op: add, path: /spec/template/metadata/labels/site, value: "{{ .Cluster.metadata.name }}"}`,
	`- {op: remove, path: /spec/template/spec/priorityClassName}`,
	`- {op: remove, path: /spec/template/spec/containers/0/env/0}`,
	`- {op: add, path: /metadata/annotations/note, value: "{{ .Cluster.kind }}: yes\n"}`,
	mergeOf(`{priorityClassName: "{{ .Cluster.metadata.name }}"}`),
	mergeOf(`{priorityClassName: null, imagePullSecrets: [{name: "{{ .Cluster.metadata.name }}"}]}`),
	mergeOf(`{containers: [{name: manager, env: [{name: B, value: "{{ len .Cluster.metadata.name }}"}, {name: GOMAXPROCS, $patch: delete}]}]}`),
	mergeOf(`{containers: [{name: manager, args: ["--site={{ .Cluster.metadata.name }}"], env: [{name: NAMESPACE, valueFrom: null, value: x}]}]}`),
})

func addRandomPatches(t *testing.T, random *rand.Rand, in *generate.Inputs) {
	t.Helper()
	var text bytes.Buffer
	for i := range 1 + random.IntN(4) {
		body := node.JSON(node.String(pick(random, userBodies...)))
		fmt.Fprintf(&text, "---\n{apiVersion: %s, kind: Patch, metadata: {name: p%d}, spec: {patch: %s}}\n", schemas.APIVersion, i, body)
	}
	objects, findings := input.Stream("patches.yaml", &text, input.Options{})
	compiled, invalid := patches.Read(objects)
	if findings.Add(invalid...); findings.Failed() {
		t.Fatal(findings)
	}
	in.Patches = compiled
}

func isChangedByPatch(o *generate.Object) bool {
	return slices.ContainsFunc(o.History(), func(s generate.Step) bool { return patches.Is(s.Cause.Place.Object) })
}

// Real kustomize stands in for Sveltos, and takes the keys in a random order. No agent that a Patch changes may be refused.
func TestOverridesCarryPatchesInAnyOrder(t *testing.T) {
	compared := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		in := randomInputs(t, random)
		addRandomPatches(t, random, in)
		deployments := Generator{}.Generate(in)
		in.Settings.Sveltos.Mode = schemas.ModeOverrides
		overrides := Generator{}.Generate(in)
		for _, want := range deployments.Objects {
			failed := slices.ContainsFunc(want.PatchResults, func(r generate.PatchResult) bool { return r.Err != nil })
			if want.IdentityLabels == nil || failed || !isChangedByPatch(want) {
				continue
			}
			compared++
			if got := asSveltosBuilds(t, random, want, in, overrides); !node.Equal(got, want.Build()) {
				t.Errorf("seed %d: Sveltos would build\n%s\nand not\n%s", seed, emit.Document(nil, got), emit.Document(nil, want.Build()))
			}
		}
	}
	if compared < 150 {
		t.Errorf("%d agents were compared: too few to prove anything", compared)
	}
}
