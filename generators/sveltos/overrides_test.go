package sveltos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

const testFleet = `
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: aks, namespace: fleet, annotations: {sveltosagent.projectsveltos.io/config-override-ref: own}}
spec: {workloadIdentity: {provider: Azure, endpoint: e, azure: {tenantID: t, clientID: c}}}
---
apiVersion: lib.projectsveltos.io/v1beta1
kind: SveltosCluster
metadata: {name: store, namespace: edge}
spec: {pullMode: true, workloadIdentity: {provider: AWS, endpoint: e, aws: {clusterName: c}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: capi, namespace: fleet, annotations: {driftdetection.projectsveltos.io/config-override-ref: own}}
`

func mergeOf(pod string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {template: {spec: " + pod + "}}}"
}

var testBodies = []string{
	`- {op: add, path: /spec/template/spec/priorityClassName, value: high}`,
	`- {op: add, path: /spec/template/spec/priorityClassName, value: low}`,
	`- {op: add, path: /spec/template/spec/containers/0/args/-, value: --one}`,
	`- {op: add, path: /spec/template/spec/containers/0/args/-, value: --two}`,
	`- {op: replace, path: /spec/template/spec/containers/0/resources/limits/cpu, value: 0.75}`,
	`- {op: add, path: /spec/template/spec/volumes, value: [{name: tmp, emptyDir: {}}]}`,
	mergeOf(`{priorityClassName: merged}`),
	mergeOf(`{imagePullSecrets: [{name: mirror}]}`),
	mergeOf(`{containers: [{name: manager, env: [{name: A, value: "on"}]}]}`),
	mergeOf(`{containers: [{name: manager, image: "example.com/patched:1"}]}`),
}

var testTargets = []patch.Target{
	{Kind: "Deployment"},
	{Kind: "Deployment", LabelSelector: "workload-identity-provider=azure"},
	{Kind: "Deployment", LabelSelector: "!workload-identity-provider"},
	{Kind: "Deployment", Name: "drift-detection-[0-9a-f]+"},
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomInputs(t *testing.T, random *rand.Rand) *generate.Inputs {
	t.Helper()
	text := bytes.NewBufferString(testFleet)
	for _, name := range []string{"name: global, namespace: projectsveltos", "name: own, namespace: fleet"} {
		data := map[string]string{}
		for i := range random.IntN(4) {
			data[fmt.Sprint("key-", i)] = patch.Format(pick(random, testBodies...), pick(random, testTargets...))
		}
		fmt.Fprintf(text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: %s}\n", name, node.JSON(node.StringMap(data)))
	}
	objects, findings := input.Stream("fleet.yaml", text, input.Options{})
	if findings.Failed() {
		t.Fatal(findings)
	}
	global := schemas.WorkloadSettings{PatchConfigMap: "global"}
	return &generate.Inputs{Objects: objects, Settings: schemas.RenderConfigSpec{Sveltos: schemas.SveltosSettings{
		OverridePolicy: pick(random, schemas.OverrideReplace, schemas.OverrideMerge),
		AzureIdentity:  pick(random, schemas.AzureIdentityNone, schemas.AzureIdentityWebhookLabel, schemas.AzureIdentityProjectedToken),
		Agent:          schemas.AgentSettings{WorkloadSettings: schemas.WorkloadSettings{PatchConfigMap: "global", Image: pick(random, "", "example.com/agent:1")}},
		DriftDetection: schemas.DriftDetectionSettings{Enabled: true, WorkloadSettings: global},
	}}}
}

// Real kustomize stands in for Sveltos here: it takes each agent's ConfigMap in a random key order.
func TestOverridesGiveTheAgentsThatDeploymentsEmits(t *testing.T) {
	compared, refused := 0, 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		in := randomInputs(t, random)
		deployments := Generator{}.Generate(in)
		in.Settings.Sveltos.Mode = schemas.ModeOverrides
		overrides := Generator{}.Generate(in)
		if i := slices.IndexFunc(overrides.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
			if !overrides.Findings[i].Is(sveltos.PatchOrderDependent) {
				t.Fatalf("seed %d: %s", seed, overrides.Findings[i])
			}
			refused++
			continue
		}
		for _, want := range deployments.Objects {
			if want.IdentityLabels != nil {
				compared++
				if got := asSveltosBuilds(t, random, want, in, overrides); !node.Equal(got, want.Build()) {
					t.Errorf("seed %d: Sveltos would build\n%s\nand not\n%s", seed, emit.Document(nil, got), emit.Document(nil, want.Build()))
				}
			}
		}
	}
	if compared < 100 || refused == 0 {
		t.Errorf("%d agents were compared and %d fleets refused: too few to prove anything", compared, refused)
	}
}

func asSveltosBuilds(t *testing.T, random *rand.Rand, o *generate.Object, in *generate.Inputs, overrides generate.Output) *node.Node {
	t.Helper()
	k := kinds[slices.IndexFunc(kinds, func(k *kind) bool {
		return o.Name == sveltos.Account(k.name) || k.feature != "" && strings.HasPrefix(o.Name, k.feature)
	})]
	defaults := &generate.Inputs{}
	unconfigured := newComponent(k, readSettings(defaults, new(finding.List)), newLibrary(defaults, new(finding.List)))
	managed := o.Target != ""
	bare := &instance{component: unconfigured, template: unconfigured.templatesFor(managed)[0], cluster: &cluster{Object: o.Source}, managed: managed}
	const randomName = "q3v9x0c1m7k2p8w4n6ab"
	suffix := strings.TrimPrefix(o.Name, k.feature+"-")

	var patches []types.Patch
	for _, text := range node.Fields(node.Get(configMapFor(k, o.Source, in, overrides), "data")) {
		var p types.Patch
		if err := yaml.UnmarshalStrict([]byte(text.Value), &p); err != nil {
			t.Fatal(err)
		}
		patches = append(patches, p)
	}
	random.Shuffle(len(patches), func(i, j int) { patches[i], patches[j] = patches[j], patches[i] })
	built := kustomize(t, bare.fill(k.feature+"-"+randomName, ""), patches)
	n, err := node.FromJSON([]byte(strings.ReplaceAll(built, randomName, suffix)))
	if err != nil {
		t.Fatal(err)
	}
	return asStored(n)
}

// configMapFor follows the cluster's annotation, as it is after precast's edits.
func configMapFor(k *kind, cluster *object.Object, in *generate.Inputs, overrides generate.Output) *node.Node {
	name := k.settings(&settings{SveltosSettings: in.Settings.Sveltos}).PatchConfigMap
	if own := cluster.Annotation(k.overrideAnnotation); own != "" {
		name = own
	}
	for _, edit := range overrides.Edits {
		if edit.Object == cluster.ID && slices.Contains(edit.Path, k.overrideAnnotation) {
			name = strings.TrimPrefix(edit.Value.Value, sveltos.DefaultNamespace+"/")
		}
	}
	for _, o := range overrides.Objects {
		if o.Name == name {
			return o.Build()
		}
	}
	for _, o := range in.Objects {
		if o.Name == name {
			return o.Node
		}
	}
	return nil
}

func kustomize(t *testing.T, deployment *node.Node, patches []types.Patch) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	files := filesys.MakeFsInMemory()
	kustomization, err := yaml.Marshal(types.Kustomization{Resources: []string{"agent.yaml"}, Patches: patches})
	must(err)
	must(files.WriteFile("kustomization.yaml", kustomization))
	must(files.WriteFile("agent.yaml", emit.Document(nil, deployment)))
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
	must(err)
	text, err := built.Resources()[0].MarshalJSON()
	must(err)
	return string(text)
}

func TestHistoryEndsInTheObject(t *testing.T) {
	for seed := range uint64(10) {
		for _, o := range (Generator{}).Generate(randomInputs(t, rand.New(rand.NewPCG(seed, 0)))).Objects {
			if steps := o.History(); !node.Equal(steps[len(steps)-1].Node, o.Build()) {
				t.Errorf("seed %d: the history of %s ends in another object", seed, o.ID)
			}
		}
	}
}
