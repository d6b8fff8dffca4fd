package scaffold

import (
	"cmp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/kustomize"
)

const (
	configFile   = "precast.yaml"
	clustersFile = "clusters.yaml"
	// asideFolder holds what is not an input: precast passes over dot folders.
	asideFolder = ".precast"
)

// inputFolder is a plan for a folder of inputs.
type inputFolder struct {
	*Plan
	objects []*object.Object
	// config is the user's own RenderConfig, or nil.
	config *object.Object
	// kustomized says that the folder's kustomization lists precast, and so has its inputs, if only in a base.
	kustomized bool
}

func openFleet(dir string) (inputFolder, error) {
	objects, findings, err := readFolder(dir)
	if err = cmp.Or(err, checkReadable(dir, findings)); err != nil {
		return inputFolder{}, err
	}
	config, err := onlyConfig(objects)
	return inputFolder{&Plan{Dir: dir, Warning: expand("warning", values{})}, objects, config, kustomize.FileListingPrecast(dir) != ""}, err
}

// addInputs adds what the folder lacks of a RenderConfig and a first input, and returns the files of its objects.
func (f inputFolder) addInputs(v values) []string {
	if f.kustomized {
		return nil
	}
	var files []string
	for _, o := range f.objects {
		files = append(files, o.File)
	}
	if !slices.ContainsFunc(f.objects, func(o *object.Object) bool { return o != f.config }) {
		files = append(files, clustersFile)
		f.add(clustersFile, "clusters", v)
		f.step("Replace the example in %s with your clusters.", f.path(clustersFile))
	}
	if slices.ContainsFunc(f.objects, func(o *object.Object) bool {
		return fleet.IsCluster(o.ID) && o.Annotation(object.ExternalAnnotation) == "true"
	}) {
		f.step("A render leaves out the clusters that are annotated %s, and their overrides. Apply those with precast-shim run, "+
			"or remove the annotation from the clusters that this tool is to own.", object.ExternalAnnotation)
	}
	if f.config == nil {
		f.addConfig(configFile, v)
	} else {
		f.Warning = expand("warning", values{Config: f.path(f.config.File), spec: f.spec()})
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (p *Plan) addConfig(file string, v values) {
	p.add(file, "config", v)
	p.Steps = append(p.Steps, strings.Split(expand("config-steps", values{Config: p.path(file)}), "\n")...)
}

// Kustomize plans an exec function with its guard.
func Kustomize(dir string) (*Plan, error) {
	f, err := openFleet(dir)
	if err != nil {
		return nil, err
	}
	for _, spelling := range []string{"kustomization.yml", "Kustomization"} {
		if exists(f.path(spelling)) {
			return nil, errTaken(f.path(spelling))
		}
	}
	v := values{Function: configFile, spec: f.spec()}
	v.Seal = object.ID{Name: v.Setting("set", "name"), Namespace: v.Setting("set", "namespace")}
	if v.HasSeal = v.Seal.Name != ""; !v.HasSeal {
		v.Seal = object.ID{Name: "precast-seal", Namespace: expand("seal-namespace", v)}
	}
	v.Resources = f.addInputs(v)
	if f.config != nil {
		v.Function = "precast-function.yaml"
		f.add(v.Function, "function", v)
	}
	f.add("guard.yaml", "guard", v)
	f.add("kustomization.yaml", "kustomization", v)
	f.step("With precast on PATH, run: kustomize build --enable-alpha-plugins --enable-exec %s", argument(dir))
	f.step("Apply the output with kubectl apply --server-side, never with --prune.")
	return f.Plan, nil
}

// spec returns that of the user's RenderConfig, or nil.
func (f inputFolder) spec() *node.Node {
	return node.Get(cmp.Or(f.config, new(object.Object)).Node, "spec")
}

// Kpt plans a package whose pipeline is precast.
func Kpt(dir string) (*Plan, error) {
	f, err := openFleet(dir)
	if err != nil {
		return nil, err
	}
	f.addInputs(values{})
	f.add("Kptfile", "kpt", values{})
	if !exists(f.path(".krmignore")) {
		f.add(".krmignore", "krmignore", values{})
	}
	f.step("List in %s any YAML or JSON file that is not an input, but never generated/.", f.path(".krmignore"))
	f.step("With precast on PATH, run: kpt fn render --allow-exec %s", argument(dir))
	return f.Plan, nil
}

// ArgoCD plans an Application's folder, with the Application and the plugin's sidecar set aside in it.
func ArgoCD(dir string) (*Plan, error) {
	f, err := openFleet(dir)
	if err != nil {
		return nil, err
	}
	_, path, err := placeInRepository(dir)
	if err != nil {
		return nil, err
	}
	f.addInputs(values{})
	if f.config != nil && !f.kustomized && !exists(f.path(configFile)) {
		f.add(configFile, "marker", values{Config: f.config.File})
	}
	const sidecar, application = asideFolder + "/argocd/sidecar", asideFolder + "/argocd/application.yaml"
	f.add(application, "application", values{Path: path})
	f.add(sidecar+"/kustomization.yaml", "component", values{})
	f.add(sidecar+"/plugin.yaml", "plugin", values{})
	f.add(sidecar+"/repo-server-patch.yaml", "repo-server-patch", values{})
	f.add(sidecar+"/chart-values.yaml", "chart-values", values{})
	f.step("See what Argo CD will get: PARAM_STRICT=true precast argocd generate %s", argument(dir))
	f.step("If a kustomization installs Argo CD, list %s under its components:, and name your copy of precast's image in %s.",
		f.path(sidecar), f.path(sidecar+"/repo-server-patch.yaml"))
	f.step("If Argo CD's Helm chart installs it, merge %s into your values, and name the image there.", f.path(sidecar+"/chart-values.yaml"))
	f.step("Set repoURL and check path in %s, then apply it.", f.path(application))
	return f.Plan, nil
}
