package kustomize

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// isURL recognises what the library would download in place of a file.
func isURL(entry string) bool {
	lower := strings.ToLower(entry)
	return strings.HasPrefix(lower, "http:") || strings.HasPrefix(lower, "https:")
}

var repositoryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)
})

// isRepository recognises what kustomize would clone. It only words the finding: the library is never given a base as written.
func isRepository(entry string) bool { return repositoryPattern().MatchString(entry) }

// checkFields refuses the fields of a kustomization that would make the library run Helm or download a file.
func (r *layerReader) checkFields(k types.Kustomization) {
	for _, chart := range k.HelmCharts {
		r.refuse(chart.Name, "the chart %s needs Helm, which precast does not run", chart.Name)
	}
	if len(k.BuildMetadata) > 0 && len(r.users) == 1 {
		r.refuse("buildMetadata", "buildMetadata records how kustomize itself ran, which precast cannot reproduce")
	}
	files := slices.Concat(k.Configurations, k.Crds, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Deprecated fields still build.
		files = append(files, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		files = append(files, string(patch))
	}
	for _, generator := range k.ConfigMapGenerator {
		files = append(files, sourceFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		files = append(files, sourceFiles(generator.KvPairSources)...)
	}
	r.checkFiles(append(files, replacementFiles(k.Replacements)...), r.place)
}

func (r *layerReader) checkFiles(files []string, placeOf func(file string) finding.Place) {
	for _, file := range files {
		if isURL(file) {
			r.problems.Add(finding.New(finding.KustomizeUnsupported, placeOf(file), "%s is remote, and precast fetches nothing", file))
		}
	}
}

func sourceFiles(sources types.KvPairSources) []string {
	files := slices.Concat(sources.EnvSources, sources.FileSources, []string{sources.EnvSource})
	for _, source := range sources.FileSources {
		if _, file, hasKey := strings.Cut(source, "="); hasKey {
			files = append(files, file)
		}
	}
	return files
}

func replacementFiles(replacements []types.ReplacementField) (files []string) {
	for _, replacement := range replacements {
		files = append(files, replacement.Path)
	}
	return files
}

// builtinFiles has every field in which the config of a built-in plugin names a file.
type builtinFiles struct {
	types.KvPairSources
	Path           string                   `json:"path"`
	Paths          []string                 `json:"paths"`
	TargetFilePath string                   `json:"targetFilePath"`
	Replacements   []types.ReplacementField `json:"replacements"`
}

// checkPlugin refuses every plugin but precast and those that are built into kustomize.
func (r *layerReader) checkPlugin(field string, config *object.Object) {
	at := finding.At(config)
	switch {
	case isPrecast(config) && field == "transformers":
	case isPrecast(config):
		r.mayListPrecast = true
		r.problems.Add(finding.New(finding.UsedAsGenerator, at, "%s lists precast under %s", r.file, field))
	case config.APIVersion != "builtin":
		r.problems.Add(finding.New(finding.KustomizeUnsupported, at, "runs %s, and precast runs no other function or plugin",
			cmp.Or(programOf(config), "the plugin "+config.Kind)))
	case config.Kind == "HelmChartInflationGenerator":
		r.problems.Add(finding.New(finding.KustomizeUnsupported, at, "needs Helm, which precast does not run"))
	default:
		var named builtinFiles
		if err := yaml.Unmarshal(node.JSON(config.Node), &named); err != nil {
			r.problems.Add(finding.New(finding.KustomizeFailed, at, "%v", err))
		}
		files := slices.Concat(sourceFiles(named.KvPairSources), replacementFiles(named.Replacements), named.Paths, []string{named.Path, named.TargetFilePath})
		r.checkFiles(files, func(string) finding.Place { return at })
	}
}

// programOf returns the image or the executable of a function config, or "".
func programOf(config *object.Object) string {
	var function struct {
		Container struct{ Image string }
		Exec      struct{ Path string }
	}
	text := cmp.Or(config.Annotation("config.kubernetes.io/function"), config.Annotation("config.k8s.io/function"))
	_ = yaml.Unmarshal([]byte(text), &function) // A function that cannot be read is refused as an unknown plugin.
	return cmp.Or(function.Container.Image, function.Exec.Path)
}

// isPrecast recognises precast by its own kind, whatever runs it, or else by the name of the program or image.
func isPrecast(config *object.Object) bool {
	program, _, _ := strings.Cut(strings.ReplaceAll(path.Base(programOf(config)), "@", ":"), ":")
	return config.Group == schemas.Group || strings.TrimSuffix(program, ".exe") == "precast"
}

// guarded returns the object that a transformer patches with nothing. Such a guard only proves that the object exists.
func guarded(config *object.Object) (object.ID, bool) {
	if config.Kind != "PatchTransformer" || len(config.Node.Content) != 2*len([]string{"apiVersion", "kind", "metadata", "patch"}) {
		return object.ID{}, false
	}
	var patch struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	text := node.Text(config.Node, "patch")
	err := yaml.UnmarshalStrict([]byte(text), &patch)
	id := object.ID{Group: object.Group(patch.APIVersion), Kind: patch.Kind, Namespace: patch.Metadata.Namespace, Name: patch.Metadata.Name}
	return id, err == nil && id.Name != "" && !strings.Contains(text, "\n---")
}
