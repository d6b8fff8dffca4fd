package controller

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/input"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/internal/render"
	"precast.dev/precast/internal/seal"
	"precast.dev/precast/schemas"
)

// defaultSet names the set of a RenderConfig that has none.
const defaultSet = "precast-shim"

// config is how the cluster's inputs are rendered.
type config struct {
	render.Options
	shard seal.Shard
	// pins are Adoptions of Rollouts selectors.
	pins []*object.Object
}

// readConfig accepts a path of "" for the defaults.
func readConfig(path, namespace string) (*config, error) {
	c := &config{Options: render.Options{AllowEmpty: true, Settings: map[string]string{}}}
	var spec *node.Node
	if path != "" {
		if err := c.read(path); err != nil {
			return nil, err
		}
		spec = node.Get(c.FunctionConfig.Node, "spec")
	}
	if node.Text(spec, "target") != "" {
		return nil, fmt.Errorf("%s: only the management cluster's objects are applied: remove spec.target", path)
	}
	if node.IsNull(node.Get(spec, "set")) {
		c.Settings["set.name"], c.Settings["set.namespace"] = defaultSet, namespace
	}
	if len(c.pins) > 0 { // Managers come and go. Under strict, the pin of one that went would hold back all others.
		ignored := []string{string(finding.UnusedSelectorPin)}
		for _, code := range node.Items(node.Get(spec, "ignore")) {
			ignored = append(ignored, code.Value)
		}
		c.Settings["ignore"] = strings.Join(ignored, ",")
	}
	c.shard, _ = seal.ParseShard(node.Text(spec, "shard")) // The trial reports a bad one.
	return c, c.trial()
}

// read takes what precast import writes, less the agents' names: those are found by label.
func (c *config) read(path string) error {
	objects, findings := input.Paths([]string{path}, nil, input.Options{})
	if err := errorsOf(findings); err != nil {
		return err
	}
	for _, o := range objects {
		switch {
		case o.Is(schemas.Group, schemas.KindAdoption):
			c.pins = append(c.pins, o.WithNode(node.Without(o.Node, "spec", "agents")))
		case o.Is(schemas.Group, schemas.KindRenderConfig) && c.FunctionConfig == nil:
			c.FunctionConfig = o
		default:
			return fmt.Errorf("%s may hold only one RenderConfig and Adoptions: remove %s", path, o.ID)
		}
	}
	if c.FunctionConfig == nil {
		return fmt.Errorf("%s holds no RenderConfig", path)
	}
	return nil
}

// trial renders a stand-in cluster, since some settings are checked only when there is an agent.
func (c *config) trial() error {
	opts := c.Options
	opts.Settings = map[string]string{"strict": "false"}
	maps.Copy(opts.Settings, c.Settings)
	standIn := object.New(object.Manifest(&schemas.SveltosCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: schemas.SveltosGroup + "/v1beta1", Kind: schemas.KindSveltosCluster},
		ObjectMeta: metav1.ObjectMeta{Namespace: "any", Name: "cluster"},
	}))
	var findings finding.List
	for _, f := range render.Run(append([]*object.Object{standIn}, c.pins...), opts).Findings {
		if f.Code != finding.PatchConfigMapNotFound {
			findings.Add(f)
		}
	}
	return errorsOf(findings)
}

func errorsOf(findings finding.List) error {
	var lines []string
	for _, f := range findings {
		if f.Severity == finding.Error {
			lines = append(lines, f.String())
		}
	}
	if lines == nil {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}
