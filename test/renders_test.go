package test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

var exampleFolders = []string{
	"examples/fleet", "examples/kustomize", "examples/kustomize-plugin", "examples/kpt", "examples/argocd/app", "examples/scope",
	"examples/admission",
}

// render is what `precast render` printed for one folder and target.
type render struct {
	dir, target string
	output      manifests
}

// forEachRender runs a subtest for each target of each example and of each fixture that renders.
func forEachRender(t *testing.T, test func(*testing.T, render)) {
	root, precast := testenv.Root(t), testenv.Binary(t, "precast")
	for _, folder := range append(succeedingFixtures(t), exampleFolders...) {
		t.Run(strings.TrimSuffix(folder, "/input"), func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(root, folder)
			for _, target := range targets(t, dir) {
				t.Run(cmp.Or(target, "default"), func(t *testing.T) {
					args := []string{"render", dir}
					if target != "" {
						args = append(args, "--target", target)
					}
					test(t, render{dir, target, parseManifests(t, command{}.run(t, precast, args...))})
				})
			}
		})
	}
}

// succeedingFixtures leaves it to `precast test` to say whether the others ought to fail.
func succeedingFixtures(t *testing.T) []string {
	root := testenv.Root(t)
	all, err := fs.Glob(os.DirFS(root), "fixtures/*/*/input")
	check(t, err)
	var succeeding []string
	for _, folder := range all {
		if _, err := (command{dir: root}).try(testenv.Binary(t, "precast"), "render", folder); err == nil {
			succeeding = append(succeeding, folder)
		}
	}
	if len(succeeding) == 0 {
		t.Errorf("none of %d fixtures renders", len(all))
	}
	return succeeding
}

// targets returns "", for the folder's own choice, and each cluster that has objects of its own.
func targets(t *testing.T, dir string) []string {
	tree := t.TempDir()
	command{}.run(t, testenv.Binary(t, "precast"), "render", dir, "-o", tree)
	found := []string{""}
	for _, kind := range []string{schemas.KindSveltosCluster, schemas.KindCluster} {
		folders, err := fs.Glob(os.DirFS(tree), kind+"/*/*")
		check(t, err)
		found = append(found, folders...)
	}
	return found
}

// functionInput splits the folder as a user of kustomize or kpt would: the RenderConfig, with the target set, and the rest.
func (r render) functionInput(t *testing.T) (config *yaml.RNode, items []*yaml.RNode) {
	t.Helper()
	nodes, err := kio.LocalPackageReader{PackagePath: r.dir, MatchFilesGlob: kio.MatchAll, OmitReaderAnnotations: true}.Read()
	check(t, err)
	config = yaml.MustParse("apiVersion: " + schemas.APIVersion + "\nkind: RenderConfig\nmetadata:\n  name: default\n")
	for _, n := range nodes {
		switch {
		case n.GetKind() == schemas.KindRenderConfig:
			config = n
		case n.GetKind() == "List": // No host delivers one: kustomize unwraps it, and kpt refuses it.
			elements, err := n.Field("items").Value.Elements()
			check(t, err)
			items = append(items, elements...)
		case object.Group(n.GetApiVersion()) != "kustomize.config.k8s.io":
			items = append(items, n)
		}
	}
	if r.target != "" {
		check(t, config.PipeE(yaml.LookupCreate(yaml.MappingNode, "spec"), yaml.SetField("target", yaml.NewStringRNode(r.target))))
	}
	return config, items
}
