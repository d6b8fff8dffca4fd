package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	sdk "github.com/kptdev/krm-functions-sdk/go/fn"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/fn"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/testenv"
)

func TestEveryHostGivesTheSameObjects(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "kustomize")
	forEachRender(t, func(t *testing.T, r render) {
		requireSame(t, r.output, "kustomize", underKustomize(t, r))
		requireSame(t, r.output, "the kpt SDK", underSDK(t, r))
		requireSame(t, withProtectedClusters(t, r.output), "argocd generate", underArgoCD(t, r))
	})
}

// withProtectedClusters returns a render as a host that prunes gets it: with keep marks on every cluster.
func withProtectedClusters(t *testing.T, rendered manifests) manifests {
	all := slices.Clone(rendered)
	for i, m := range all {
		if o := object.New(node.From(m.Object)); fleet.IsCluster(o.ID) && o.Annotation(keep.ProtectedAnnotation) == "" {
			all[i] = parseManifests(t, node.JSON(keep.Protect(o.Node)))[0]
		}
	}
	return all
}

func underKustomize(t *testing.T, r render) manifests {
	config, items := r.functionInput(t)
	function := fmt.Sprintf("exec: {path: %q}", testenv.Binary(t, "precast"))
	check(t, config.PipeE(yaml.SetAnnotation("config.kubernetes.io/function", function)))

	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "kustomization.yaml"), []byte("resources: [items.yaml]\ntransformers: [config.yaml]\n"))
	writeFile(t, filepath.Join(dir, "items.yaml"), stream(t, items...))
	writeFile(t, filepath.Join(dir, "config.yaml"), stream(t, config))
	out := command{dir: dir}.run(t, testenv.Tool(t, "kustomize"), "build", "--enable-alpha-plugins", "--enable-exec")
	return parseManifests(t, out).applied()
}

func underSDK(t *testing.T, r render) manifests {
	config, items := r.functionInput(t)
	list := &sdk.ResourceList{}
	var err error
	list.FunctionConfig, err = sdk.ParseKubeObject(stream(t, config))
	check(t, err)
	for _, item := range items {
		parsed, err := sdk.ParseKubeObject(stream(t, item))
		check(t, err)
		list.Items = append(list.Items, parsed)
	}
	input, err := list.ToYAML()
	check(t, err)

	output, err := sdk.Run(fn.Processor{}, input)
	if err != nil {
		t.Fatalf("the kpt SDK: %v\n%s", err, output)
	}
	var all manifests
	if result := parseManifests(t, output)[0]; result.IsList() {
		returned, err := result.ToList()
		check(t, err)
		for i := range returned.Items {
			all = append(all, &returned.Items[i])
		}
	}
	return all.applied()
}

func underArgoCD(t *testing.T, r render) manifests {
	type parameter struct {
		Name   string `json:"name"`
		String string `json:"string"`
	}
	var parameters []parameter
	if r.target != "" {
		parameters = append(parameters, parameter{"target", r.target})
	}
	// The other hosts warn of a version left out. Argo CD would hide that, so there it is an error.
	config, _ := r.functionInput(t)
	if version, _ := config.GetString("spec.sveltos.version"); version == "" {
		parameters = append(parameters, parameter{"sveltos-version", "v1.14.0"})
	}
	text, err := json.Marshal(parameters)
	check(t, err)
	plugin := command{dir: r.dir, env: []string{"ARGOCD_APP_PARAMETERS=" + string(text)}}
	return parseManifests(t, plugin.run(t, testenv.Binary(t, "precast"), "argocd", "generate"))
}

func stream(t *testing.T, nodes ...*yaml.RNode) []byte {
	t.Helper()
	text, err := kio.StringAll(nodes)
	check(t, err)
	return []byte(text)
}
