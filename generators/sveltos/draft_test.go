package sveltos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/internal/pipeline/validate"
	"precast.dev/precast/schemas"
)

// valueBodies read, overwrite or depend on the values that differ between clusters. VALUE stands for one of them.
var valueBodies = []string{
	`- {op: test, path: /metadata/labels/cluster-name, value: "VALUE"}`,
	`- {op: copy, from: /metadata/labels/cluster-name, path: /spec/template/metadata/labels/site}`,
	`- {op: replace, path: /metadata/labels/cluster-namespace, value: "VALUE"}`,
	`- {op: add, path: /spec/template/metadata/labels/site, value: "VALUE"}`,
	`- {op: remove, path: /spec/template/spec/containers/0/args/2}`,
	`- {op: add, path: /spec/template/spec/containers/0/args/0, value: "--cluster-name=VALUE"}`,
	`- {op: add, path: /metadata/labels/tier, value: "VALUE"}`,
	`{kind: Deployment, metadata: {name: any}, spec: {template: {metadata: {labels: {cluster-name: 7}}}}}`,
	`{kind: Deployment, metadata: {name: any}, spec: {template: {metadata: {labels: {site: "VALUE"}}}}}`,
	`{kind: Deployment, metadata: {name: any, annotations: {note: "VALUE"}}}`,
	mergeOf(`{priorityClassName: "VALUE"}`),
	mergeOf(`{containers: [{name: manager, image: "example.com/agent:VALUE"}]}`),
}

var (
	// YAML takes some of these for numbers and booleans, unless they are quoted.
	oddNames    = []string{"1", "true", "1e3", "no", "0x1f", "a", "b.c", "d", "e", "f", "g", "high"}
	nameTargets = []patch.Target{
		{Kind: "Deployment", LabelSelector: "cluster-name in (a,true)"},
		{Kind: "Deployment", LabelSelector: "cluster-name!=1,cluster-type=sveltos"},
		{Kind: "Deployment", LabelSelector: "cluster-namespace=a,!tier"},
		{Kind: "Deployment", Name: ".*-[0-7].*"},
	}
)

// randomFleet has clusters that share a ConfigMap, and others whose own differ only in a value.
func randomFleet(t *testing.T, random *rand.Rand) *generate.Inputs {
	t.Helper()
	randomKeys := func(most int) (keys []string) {
		for range random.IntN(most + 1) {
			body := pick(random, pick(random, testBodies, valueBodies)...)
			keys = append(keys, patch.Format(body, pick(random, pick(random, testTargets[:1], testTargets, nameTargets)...)))
		}
		return keys
	}
	var text bytes.Buffer
	configMap := func(name string, keys []string) {
		data := map[string]string{}
		for i, key := range keys {
			data[fmt.Sprint("key-", i)] = strings.ReplaceAll(key, "VALUE", pick(random, append(oddNames, "not valid!")...))
		}
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %q, namespace: projectsveltos}, data: %s}\n",
			name, node.JSON(node.StringMap(data)))
	}
	configMap("global", randomKeys(4))
	configMap("shared", randomKeys(2))
	own := randomKeys(2)
	for _, namespace := range []string{"a", "1", "true"} {
		for _, name := range oddNames {
			configMap(namespace+"-"+name, own)
			override := pick(random, "", "projectsveltos/shared", "projectsveltos/"+namespace+"-"+name)
			spec := pick(random, "{}", "{pullMode: true}", "{workloadIdentity: {provider: Azure, endpoint: e, azure: {tenantID: t, clientID: c}}}")
			fmt.Fprintf(&text, "---\n{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, spec: %s, metadata: "+
				"{name: %q, namespace: %q, annotations: {sveltosagent.projectsveltos.io/config-override-ref: %q}}}\n", spec, name, namespace, override)
		}
	}
	objects, findings := input.Stream("fleet.yaml", &text, input.Options{})
	if findings.Failed() {
		t.Fatal(findings)
	}
	in := randomInputs(t, random)
	in.Objects, in.Config = objects, objects[0]
	in.Settings.Sveltos.Mode = pick(random, schemas.ModeDeployments, schemas.ModeOverrides)
	in.Settings.Sveltos.Waves = pick(random, nil, []string{"canary"})
	return in
}

// oneByOne patches, checks and encodes each agent by itself.
func oneByOne(in *generate.Inputs) generate.Output {
	f := readFleet(in)
	for _, set := range f.library.compiled {
		for _, p := range set.patches {
			p.isShared, p.outline = false, nil
		}
	}
	return f.generate()
}

func TestSharedWorkGivesWhatEachAgentWouldByItself(t *testing.T) {
	moulded, outlined := 0, 0
	for seed := range uint64(150) {
		in := randomFleet(t, rand.New(rand.NewPCG(seed, 1)))
		got, want := Generator{}.Generate(in), oneByOne(in)
		findings := func(out generate.Output) (lines []byte) {
			for _, f := range slices.Concat(out.Findings, validate.Objects(out.Objects)).Sorted() {
				lines = fmt.Appendln(lines, f)
			}
			return lines
		}
		if differences := diff.Diff("got", findings(got), "want", findings(want)); differences != nil {
			t.Fatalf("seed %d: %s", seed, differences)
		}
		if len(got.Objects) != len(want.Objects) {
			t.Fatalf("seed %d: got %d objects, want %d", seed, len(got.Objects), len(want.Objects))
		}
		for i, o := range got.Objects {
			slow := want.Objects[i]
			tree := slow.Build()
			if slow.Kind == "Deployment" {
				history := slow.History() // It applies every patch to the agent's own tree.
				tree = history[len(history)-1].Node
			}
			text := string(emit.Document(nil, slow.Mark(tree)))
			if cast, built := string(o.Marked().AppendYAML(nil)), string(emit.Document(nil, o.Marked().Build())); cast != text || built != text {
				t.Fatalf("seed %d: got the text\n%s\nand the tree\n%s\nwant\n%s", seed, cast, built, text)
			}
			if o.Mould != nil {
				moulded++
			} else if o.Outline != "" {
				outlined++
			}
		}
	}
	if moulded < 1000 || outlined < 300 {
		t.Errorf("only %d objects had a mould and %d an outline", moulded, outlined)
	}
}

// inEveryTriedOrder is yieldsInAnyOrder without a look at the patches' fields.
func inEveryTriedOrder(unpatched *node.Node, patches []*patch.Patch, want *node.Node) bool {
	orders := permutations(patches)
	if len(patches) > maxPermuted {
		orders = pairsFirstAndLast(patches)
	}
	for order := range orders {
		if !node.Equal(inOrder(unpatched, order), want) {
			return false
		}
	}
	return true
}

func TestOnlyEntangledPatchesNeedOtherOrders(t *testing.T) {
	bodies := slices.Concat(testBodies, valueBodies, []string{
		`- {op: add, path: /spec/template/metadata/annotations/a, value: b}`,
		`- {op: remove, path: /spec/strategy}`,
		`{kind: Deployment, metadata: {name: any}, spec: {strategy: {}, template: {metadata: {annotations: {c: VALUE}}}}}`,
		mergeOf(`{containers: [{name: manager, resources: {limits: {memory: 1024Mi}}}]}`),
		mergeOf(`{containers: [{name: manager, resources: {limits: {memory: 1Gi}}}]}`),
		mergeOf(`{containers: [{name: sidecar, image: sidecar}]}`),
		mergeOf(`{nodeSelector: {VALUE: x}}`), mergeOf(`{nodeSelector: {VALUE: x}}`), mergeOf(`{nodeSelector: {VALUE: x}}`),
	})
	agent := readFleet(randomInputs(t, rand.New(rand.NewPCG(0, 0)))).agents[0].evaluate()
	unpatched, verdicts := agent.unpatched(&agent.parts[0]), map[[2]bool]int{}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 2))
		var patches []*patch.Patch
		for range 2 + random.IntN(7) {
			body := strings.ReplaceAll(pick(random, bodies...), "VALUE", pick(random, "a", "d", "aks", "fleet"))
			p, err := patch.Parse(patch.Format(body, pick(random, testTargets[0], testTargets[0], patch.Target{LabelSelector: "!tier"})))
			if err != nil {
				t.Fatal(err)
			}
			if inOrder(unpatched, append(patches, p)) != nil {
				patches = append(patches, p)
			}
		}
		result := inOrder(unpatched, patches)
		got, want := yieldsInAnyOrder(unpatched, patches, result), inEveryTriedOrder(unpatched, patches, result)
		if verdicts[[2]bool{want, len(patches) > maxPermuted}]++; got != want {
			t.Fatalf("seed %d: got %t, want %t", seed, got, want)
		}
	}
	if len(verdicts) < 4 {
		t.Errorf("few and many patches do not both have both verdicts: %v", verdicts)
	}
}
