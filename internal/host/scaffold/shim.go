package scaffold

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	example "precast.dev/precast/examples/shim"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/shimimage"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/runconfig"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/schemas"
)

const (
	shimFolder = asideFolder + "/shim"
	// The example's namespaces, and the start of the names of its roles that belong beside the set's record.
	shimNamespace, exampleSveltosNamespace, recordRole = "precast-system", "projectsveltos", "precast-shim-record"
	// maxConfigMapBytes is the API server's limit.
	maxConfigMapBytes = 1 << 20
)

// shimInstall adapts examples/shim to a fleet's settings.
type shimInstall struct {
	*runconfig.Config
	image string
}

// Shim plans the install of `precast-shim run` for the fleet in dir, set aside in it.
func Shim(dir string) (*Plan, error) {
	p := &Plan{Dir: dir}
	config, err := p.shimConfig()
	if err != nil {
		return nil, err
	}
	image, problems := shimimage.Resolve(&generate.Inputs{Config: config.Object, Settings: config.Spec})
	if err := runconfig.Errors(problems); err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	install := shimInstall{config, image.Reference}
	snapshot := documents(install.snapshot())
	if len(snapshot) > maxConfigMapBytes {
		return nil, fmt.Errorf("nothing was written: the names of the clusters in %s and its local patches do not fit in a ConfigMap; "+
			"run this from CI instead: precast-shim run --once --config %s", dir, argument(dir))
	}
	p.add(shimFolder+"/kustomization.yaml", "shim-kustomization", values{Resources: install.files()})
	p.Files = append(p.Files, File{shimFolder + "/" + configFile, snapshot})
	for _, name := range install.files() {
		p.Files = append(p.Files, File{shimFolder + "/" + name, install.configuredFile(name)})
	}
	install.addSteps(p)
	return p, nil
}

// shimConfig reads the fleet's RenderConfig, or plans one for a folder that has none.
func (p *Plan) shimConfig() (*runconfig.Config, error) {
	var source input.Source
	if found, err := isFolder(p.Dir); err != nil {
		return nil, err
	} else if found {
		source.Paths = []string{notAnOption(p.Dir)}
	}
	config, err := runconfig.Read(source)
	if errors.Is(err, runconfig.ErrNoRenderConfig) {
		p.addConfig(configFile, values{})
		config, err = runconfig.Read(input.Source{Paths: append(source.Paths, "-"), Stdin: bytes.NewReader(p.Files[0].Content)})
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	return config, nil
}

// servesManagers reports whether the settings ask run for Rollouts installs, whose rights are close to an administrator's.
func (s shimInstall) servesManagers() bool {
	if s.SharedWithRender() {
		return s.Selects(object.ID{Kind: schemas.KindRolloutManager})
	}
	pinsSelector := func(o *object.Object) bool { return node.Get(o.Node, "spec", "rollouts") != nil }
	return node.Get(s.Object.Node, "spec", "rollouts") != nil || slices.ContainsFunc(s.Pins, pinsSelector)
}

func (s shimInstall) files() []string {
	files := []string{"shim.yaml", "rbac.yaml", "rbac-deployments.yaml"}
	if s.Spec.Sveltos.Mode == schemas.ModeOverrides {
		files[2] = "rbac-overrides.yaml"
	}
	if s.servesManagers() {
		files = append(files, "rbac-rollouts.yaml")
	}
	return files
}

// configuredFile returns one of the example's files, with the user's settings.
func (s shimInstall) configuredFile(name string) []byte {
	objects, _ := input.FS(example.Files, name, input.Options{}) // The files are built in, and tested.
	var configured []*node.Node
	for _, o := range objects {
		// The rights for managers include listing Deployments everywhere.
		if o.Name != recordRole+"-deployments" || !s.servesManagers() {
			configured = append(configured, s.configure(o))
		}
	}
	return documents(configured)
}

func (s shimInstall) configure(o *object.Object) *node.Node {
	replaceWith := func(value *node.Node) func(*node.Node) *node.Node {
		return func(*node.Node) *node.Node { return value }
	}
	switch {
	case o.Kind == "Deployment":
		return node.Rewrite(o.Node, replaceWith(node.String(s.image)), "spec", "template", "spec", "containers", node.Each, "image")
	case o.Namespace == exampleSveltosNamespace:
		return node.With(o.Node, node.String(cmp.Or(s.Spec.Sveltos.Namespace, exampleSveltosNamespace)), "metadata", "namespace")
	case strings.HasPrefix(o.Name, recordRole):
		record := s.record()
		named := node.Rewrite(o.Node, replaceWith(node.List(node.String(record.Name()))), "rules", node.Each, "resourceNames")
		return node.With(named, node.String(record.Namespace), "metadata", "namespace")
	case o.Kind == "ClusterRole":
		return node.With(o.Node, node.List(slices.DeleteFunc(slices.Clone(node.Items(node.Get(o.Node, "rules"))), s.isUnneeded)...), "rules")
	}
	return o.Node
}

func (s shimInstall) record() *seal.Seal {
	set := s.Set(shimNamespace)
	shard, _ := fleet.ParseShard(s.Spec.Shard) // Reading the config has reported a bad one.
	return &seal.Seal{Set: set.Name, Namespace: set.Namespace, Shard: shard}
}

// isUnneeded reports whether a rule is for objects that the settings turn off.
func (s shimInstall) isUnneeded(rule *node.Node) bool {
	rollouts := s.Spec.Rollouts
	if strings.Contains(node.Text(rule, "resourceNames", "0"), "-aggregate-to-") {
		return rollouts.AggregateRoles != nil && !*rollouts.AggregateRoles
	}
	return node.Text(rule, "resources", "0") == "servicemonitors" && !rollouts.ServiceMonitor
}

// snapshot returns the least that means the same to run as the folder does. Most inputs count only by being listed.
func (s shimInstall) snapshot() []*node.Node {
	// The other settings of inputs are about files, which the pod does not have.
	config := node.Without(node.Without(s.Object.Node, "spec", "inputs", "exclude"), "spec", "inputs", "kustomize")
	nodes := []*node.Node{object.Desired(config)}
	for _, o := range slices.Concat(s.Pins, s.Patches) {
		nodes = append(nodes, object.Desired(o.Node))
	}
	settings := len(nodes)
	for _, id := range slices.SortedFunc(maps.Keys(s.Inputs), object.Compare) {
		if patch := s.LocalPatch(id); patch != nil {
			nodes = append(nodes, object.Desired(patch.Node))
		} else if registry.IsServed(id) {
			nodes = append(nodes, stub(s.Inputs[id]))
		}
	}
	if len(nodes) == settings && len(s.Inputs) > 0 {
		// Any object will do to keep the config from being bare.
		nodes = append(nodes, stub(&object.Object{APIVersion: "v1", ID: object.ID{Kind: "ConfigMap", Namespace: shimNamespace, Name: "shared-with-render"}}))
	}
	return nodes
}

// stub returns an input's name, and whether render writes it.
func stub(o *object.Object) *node.Node {
	n := node.Map(node.String("apiVersion"), node.String(o.APIVersion), node.String("kind"), node.String(o.Kind),
		node.String("metadata"), node.StringMap(map[string]string{"name": o.Name, "namespace": o.Namespace}))
	if o.External || o.IsLocalConfig() {
		return object.WithAnnotation(n, object.ExternalAnnotation, "true")
	}
	return n
}

func documents(nodes []*node.Node) (text []byte) {
	for _, n := range nodes {
		text = emit.Document(append(text, "---\n"...), n)
	}
	return bytes.TrimPrefix(text, []byte("---\n"))
}

func (s shimInstall) addSteps(p *Plan) {
	folder := p.path(shimFolder)
	switch {
	case s.SharedWithRender():
	case s.servesManagers():
		p.Warning = "the shim will manage every live cluster and RolloutManager. Move off the Rollouts operator first."
	default:
		p.Warning = "the shim will manage every live cluster. It has no rights for RolloutManagers: to serve those, set spec.rollouts."
	}
	if s.Spec.Shim.Image == "" {
		p.step("Name your copy of precast-shim's image in spec.shim.image, or in %s.", p.path(shimFolder+"/shim.yaml"))
	}
	if s.Spec.Shard != "" {
		p.step("This install serves shard %s alone. Give each other shard a Deployment and a Lease of its own.", s.Spec.Shard)
	}
	if namespace := s.record().Namespace; namespace != shimNamespace {
		p.step("See that the namespace %s exists, for the set's record.", namespace)
	}
	p.step("%s holds a copy of the fleet's settings, patches and cluster names. Whenever those change, delete it and run init again.", folder)
	p.step("Install it: kubectl apply --server-side -k %s", argument(folder))
}
