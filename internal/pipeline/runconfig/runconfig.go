// Package runconfig reads the --config of `precast-shim run`, and divides the work between run and `precast render`.
// It needs no cluster, so that `precast init shim` can tell what an install will do.
package runconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

const (
	// DefaultSet names the set of a RenderConfig that has none.
	DefaultSet = "precast-shim"
	// liveSuffix keeps run's set and overrides apart from those that render writes from the same folder.
	liveSuffix = "-live"
)

// Config is a RenderConfig and what lies beside it. The zero value stands for no --config.
type Config struct {
	// Object is the RenderConfig, and Spec its settings.
	Object *object.Object
	Spec   schemas.RenderConfigSpec
	// Pins are the Adoptions, without spec.agents, since the shim finds agents by label, and the inputs that generators consult.
	Pins []*object.Object
	// Patches are the inputs of the kind Patch. ReadsWholeClusters says that one has a template, which may read any field of a cluster.
	Patches            []*object.Object
	ReadsWholeClusters bool
	// Inputs are all other objects.
	Inputs map[object.ID]*object.Object

	external *render.External
}

// ErrNoRenderConfig is returned for valid files that have no RenderConfig.
var ErrNoRenderConfig = errors.New("holds no RenderConfig")

// Read loads files as render does.
func Read(source input.Source) (*Config, error) {
	result := load.Render(source, load.Options{Options: render.Options{AllowEmpty: true, AllTargets: true}})
	if err := Errors(slices.DeleteFunc(result.Findings, isAboutContent)); err != nil {
		return nil, err
	}
	c := &Config{Object: result.Config(), Inputs: map[object.ID]*object.Object{}}
	path := strings.Join(source.Paths, ", ")
	if c.Object == nil {
		return nil, fmt.Errorf("%s %w", path, ErrNoRenderConfig)
	}
	decoded, _ := decode.Input[schemas.RenderConfig](c.Object) // The render has reported any problem.
	if c.Spec = decoded.Spec; c.Spec.Target != "" {
		return nil, fmt.Errorf("%s: only the management cluster's objects are applied: remove spec.target", path)
	}
	c.external, _ = render.NewExternal(c.Object, c.Spec.Inputs.External)
	for _, o := range result.Inputs {
		if registry.IsConsulted(o.ID) {
			c.Pins = append(c.Pins, o)
		}
		switch {
		case o.Is(schemas.Group, schemas.KindAdoption):
			c.Pins = append(c.Pins, o.WithNode(node.Without(o.Node, "spec", "agents")))
		case patches.Is(o.ID):
			c.Patches = append(c.Patches, o)
		case o.Name != "" && !o.Is(schemas.Group, schemas.KindRenderConfig) && !registry.IsConsulted(o.ID):
			c.Inputs[o.ID] = o
		}
	}
	compiled, invalid := patches.Read(c.Patches)
	if err := Errors(invalid); err != nil {
		return nil, err
	}
	c.ReadsWholeClusters = slices.ContainsFunc(compiled, func(p *generate.UserPatch) bool { return p.HasSlots() })
	return c, nil
}

// isAboutContent reports whether a finding is about the content of an object that run reads from the cluster and checks
// in each reconcile. The files only need to make clear which objects they list.
func isAboutContent(f finding.Finding) bool {
	if patches.Is(f.Object) { // What a valid Patch does to a cluster depends on that cluster's live labels.
		return f.Field == "spec.patch" && !f.Is(finding.InvalidPatch)
	}
	isCopy := registry.IsServed(f.Object) || f.Object.Is("", "ConfigMap")
	inDoubt := []finding.Rule{finding.InvalidManifest, finding.UnknownKind, finding.MissingNamespace, finding.DuplicateObject}
	return isCopy && !f.Is(inDoubt...) && !strings.HasPrefix(f.Field, "metadata.name")
}

// Errors returns the findings that make a config unusable. A patch ConfigMap that the files lack may be in the cluster,
// and a warning that spec.strict has made an error holds back only the live objects that draw it.
func Errors(findings finding.List) error {
	warnings := render.WarningCodes()
	var problems []error
	for _, f := range findings {
		if f.Severity == finding.Error && !slices.Contains(warnings, string(f.Code)) && f.Missing == (object.ID{}) {
			problems = append(problems, errors.New(f.String()))
		}
	}
	return errors.Join(problems...)
}

// SharedWithRender reports whether the config is also render's input. Otherwise it is bare, and run has the cluster to itself.
func (c *Config) SharedWithRender() bool {
	return len(c.Inputs) > 0 || len(c.Spec.Inputs.External) > 0
}

// Set returns the set that run applies to. The namespace is for a config without spec.set.
func (c *Config) Set(namespace string) schemas.Set {
	if c.Spec.Set == nil {
		return schemas.Set{Name: DefaultSet, Namespace: namespace}
	}
	set := schemas.Set{Name: cmp.Or(c.Spec.Set.Name, c.Object.Name), Namespace: cmp.Or(c.Spec.Set.Namespace, c.Object.Namespace, "default")}
	if c.SharedWithRender() {
		set.Name += liveSuffix
	}
	return set
}

// RenderOptions returns how run renders the live objects.
func (c *Config) RenderOptions(namespace string) render.Options {
	set := c.Set(namespace)
	settings := map[string]string{"set.name": set.Name, "set.namespace": set.Namespace}
	opts := render.Options{FunctionConfig: c.Object, Settings: settings, AllowEmpty: true, Live: true}
	if c.SharedWithRender() {
		// Under render's names, Argo CD would prune an override that only an external cluster still refers to.
		opts.NameSuffix = liveSuffix
	}
	return opts
}

// LocalPatch returns the folder's copy of a ConfigMap that is not in the cluster, or nil if the live one counts.
func (c *Config) LocalPatch(id object.ID) *object.Object {
	if o := c.Inputs[id]; o != nil && id.Is("", "ConfigMap") && o.IsLocalConfig() && !o.External {
		return o
	}
	return nil
}

// Manages reports whether run is in charge of a live input.
// annotatedByRender says that the cluster carries an edit which some render's output brought there.
func (c *Config) Manages(live *object.Object, annotatedByRender bool) bool {
	listed := c.Inputs[live.ID]
	switch {
	case !c.SharedWithRender():
		return true
	case listed != nil:
		// render writes the agents and installs of all its inputs, and the annotation of each cluster that it outputs.
		return registry.IsDelegated(live.ID, c.Spec) && (listed.External || listed.IsLocalConfig())
	case live.Annotation(object.ExternalAnnotation) != "":
		return c.external.Matches(live)
	case annotatedByRender:
		return false // It may be another team's, or newer in Git than in this copy of the folder.
	case c.external.Matches(live):
		return true
	}
	return fleet.IsCluster(live.ID) && !c.Selects(fleet.ClusterKinds...)
}

// Selects reports whether inputs.external names one of the kinds.
func (c *Config) Selects(kinds ...object.ID) bool {
	return slices.ContainsFunc(c.Spec.Inputs.External, func(s schemas.InputSelector) bool {
		return slices.ContainsFunc(kinds, func(id object.ID) bool { return id.Kind == s.Kind })
	})
}
