// Package runconfig reads the --config of `precast-shim run`, and divides the work between run and `precast render`.
// It needs no cluster, so that `precast init shim` can tell what an install will do.
package runconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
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
	// Pins are the Adoptions, less the agents' names: the shim finds agents by label.
	Pins []*object.Object
	// Inputs are all other objects.
	Inputs map[object.ID]*object.Object

	external *render.External
}

// ErrNoRenderConfig is the error of files that are in order but for that.
var ErrNoRenderConfig = errors.New("holds no RenderConfig")

// Read loads files as render does.
func Read(source input.Source) (*Config, error) {
	result := load.Render(source, load.Options{Options: render.Options{AllowEmpty: true, AllTargets: true}})
	if err := Errors(slices.DeleteFunc(result.Findings, isAboutCopy)); err != nil {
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
		if o.Is(schemas.Group, schemas.KindAdoption) {
			c.Pins = append(c.Pins, o.WithNode(node.Without(o.Node, "spec", "agents")))
		} else if o.Name != "" && !o.Is(schemas.Group, schemas.KindRenderConfig) {
			c.Inputs[o.ID] = o
		}
	}
	return c, nil
}

// isAboutCopy reports whether a finding is about the content of a cluster, a manager or a ConfigMap. run judges the ones
// that it uses in each reconcile, so only a finding that leaves in doubt which objects the files list can refuse them.
func isAboutCopy(f finding.Finding) bool {
	isCopy := fleet.IsCluster(f.Object) || f.Object.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) || f.Object.Is("", "ConfigMap")
	inDoubt := []finding.Rule{finding.InvalidManifest, finding.UnknownKind, finding.MissingNamespace, finding.DuplicateObject}
	return isCopy && !f.Is(inDoubt...) && !strings.HasPrefix(f.Field, "metadata.name")
}

// Errors returns the findings that make a config unusable. A patch ConfigMap that the files lack may be in the cluster,
// and a warning that spec.strict has made an error holds back only the live objects that draw it.
func Errors(findings finding.List) error {
	harmless := map[finding.Code]bool{}
	for _, meaning := range registry.Catalogue() {
		harmless[meaning.Code] = meaning.Severity != finding.Error
	}
	var lines []string
	for _, f := range findings {
		if f.Severity == finding.Error && !harmless[f.Code] && f.Missing == (object.ID{}) {
			lines = append(lines, f.String())
		}
	}
	if lines == nil {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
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
	if c.SharedWithRender() {
		// Under render's names, Argo CD would prune an override that only an external cluster still points to.
		settings["sveltos.overridePrefix"] = cmp.Or(c.Spec.Sveltos.OverridePrefix, sveltos.DefaultOverridePrefix) + liveSuffix
	}
	if len(c.Pins) > 0 { // Managers come and go. Under strict, the pin of one that went would hold back all others.
		settings["ignore"] = strings.Join(append([]string{string(rollouts.UnusedSelectorPin.Code)}, c.Spec.Ignore...), ",")
	}
	return render.Options{FunctionConfig: c.Object, Settings: settings, AllowEmpty: true, Live: true}
}

// LocalPatch returns the folder's copy of a ConfigMap that is not in the cluster, or nil if the live one counts.
func (c *Config) LocalPatch(id object.ID) *object.Object {
	if o := c.Inputs[id]; o != nil && id.Is("", "ConfigMap") && o.IsLocalConfig() && !o.External {
		return o
	}
	return nil
}

// Manages reports whether run is in charge of a live cluster or RolloutManager.
// annotatedByRender says that the cluster carries an edit which some render's output brought there.
func (c *Config) Manages(live *object.Object, annotatedByRender bool) bool {
	listed := c.Inputs[live.ID]
	switch {
	case !c.SharedWithRender():
		return true
	case listed != nil:
		// render writes the agents and installs of all its inputs, and the annotation of each cluster that it outputs.
		return fleet.IsCluster(live.ID) && c.Spec.Sveltos.Mode == schemas.ModeOverrides && (listed.External || listed.IsLocalConfig())
	case live.Annotation(object.ExternalAnnotation) != "":
		return c.external.Matches(live)
	case annotatedByRender:
		return false // It may be another team's, or newer in Git than in this copy of the folder.
	case c.external.Matches(live):
		return true
	}
	return fleet.IsCluster(live.ID) && !c.selects(schemas.KindSveltosCluster, schemas.KindCluster)
}

// SelectsManagers reports whether inputs.external names the kind RolloutManager.
func (c *Config) SelectsManagers() bool { return c.selects(schemas.KindRolloutManager) }

func (c *Config) selects(kinds ...string) bool {
	return slices.ContainsFunc(c.Spec.Inputs.External, func(s schemas.InputSelector) bool { return slices.Contains(kinds, s.Kind) })
}
