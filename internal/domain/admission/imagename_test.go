package admission

import (
	"testing"

	"github.com/distribution/reference"

	"precast.dev/precast/internal/model/node"
)

func TestImageNamesAreTheRuntimes(t *testing.T) {
	for _, registry := range []string{"", "docker.io/", "index.docker.io/", "quay.io/", "localhost/", "host:5000/", "Host/"} {
		for _, path := range []string{"app", "app:1.2", "library/app", "team/app:1", "library/team/app"} {
			image := registry + path
			named, err := reference.ParseNormalizedNamed(image)
			if err != nil {
				t.Fatal(err)
			}
			names := ImageSpellings(image)
			if got, want := names[len(names)-1], reference.TagNameOnly(named).String(); got != want {
				t.Errorf("%s in full is %s, want %s", image, got, want)
			}
			if got, want := shortName(image), reference.FamiliarString(named); got != want {
				t.Errorf("%s in short is %s, want %s", image, got, want)
			}
		}
	}
}

func TestNoSpellingGetsPastAForbiddenImage(t *testing.T) {
	for _, pattern := range []string{"^nginx:latest$", "^docker.io/library/nginx:latest$"} {
		chain := chainOf(t, `plugins: [{builtin: forbid_tag, configuration: "tagToForbid: '`+pattern+`'"}]`, Environment{})
		for _, image := range []string{"nginx", "nginx:latest", "library/nginx", "docker.io/nginx", "index.docker.io/library/nginx:latest"} {
			wantDenial(t, admit(t, chain, requestOf(t, pod(running(image)), "")), "container app uses the image "+image)
			wantDenial(t, admit(t, chain, requestOf(t, pod("volumes: [{name: v, image: {reference: '"+image+"'}}]"), "")), "volume v uses")
		}
		wantDenial(t, admit(t, chain, requestOf(t, pod(running("quay.io/nginx")), "")), "")
	}
}

func TestRegistryCacheKnowsFullNames(t *testing.T) {
	chain := chainOf(t, `plugins: [{builtin: registry_cache, configuration: "replacements: [{find: '^docker.io/(.*)', replace: 'hub/$1'}, `+
		`{find: '^team/', replace: 'own.example/'}, {find: '^quay.io/(.*):latest$', replace: 'quay.io/$1:1'}]"}]`, Environment{})
	for image, want := range map[string]string{
		"nginx": "hub/library/nginx", "a/b:1": "hub/a/b:1", "hub/a/b:1": "hub/a/b:1", "team/b": "own.example/b", "quay.io/b": "quay.io/b:1", "ghcr.io/b": "ghcr.io/b",
	} {
		edited := treeOf(t, string(admit(t, chain, requestOf(t, pod(running(image)+", volumes: [{name: v, image: {reference: '"+image+"'}}]"), "")).Object))
		for _, at := range []node.Path{{"spec", "containers", "0", "image"}, {"spec", "volumes", "0", "image", "reference"}} {
			if got := node.Text(edited, at...); got != want {
				t.Errorf("%s at %s became %s, want %s", image, at, got, want)
			}
		}
	}

	deployment := templated("Deployment", "", "spec: {"+running("nginx")+"}")
	generated := requestOf(t, deployment, "")
	wantText(t, "a new template", string(admit(t, chain, generated).Object), "hub/library/nginx")
	generated.Generated = true
	wantText(t, "a generated template", string(admit(t, chain, generated).Object), `"image":"nginx"`)
	relabelled := templated("Deployment", "labels: {a: b}", "spec: {"+running("nginx")+"}")
	wantText(t, "a running template", string(admit(t, chain, requestOf(t, relabelled, deployment)).Object), `"image":"nginx"`)
}
