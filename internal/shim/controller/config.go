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
}

// readConfig accepts a path of "" for the defaults.
func readConfig(path, namespace string) (*config, error) {
	c := &config{Options: render.Options{AllowEmpty: true}}
	var spec *node.Node
	if path != "" {
		objects, findings := input.Paths([]string{path}, nil, input.Options{})
		if err := errorsOf(findings); err != nil {
			return nil, err
		}
		if len(objects) != 1 || !objects[0].Is(schemas.Group, schemas.KindRenderConfig) {
			return nil, fmt.Errorf("%s must hold one RenderConfig and nothing else, but has %s", path, finding.Plural(len(objects), "object"))
		}
		c.FunctionConfig, spec = objects[0], node.Get(objects[0].Node, "spec")
	}
	if node.Text(spec, "target") != "" {
		return nil, fmt.Errorf("%s: only the management cluster's objects are applied: remove spec.target", path)
	}
	if node.IsNull(node.Get(spec, "set")) {
		c.Settings = map[string]string{"set.name": defaultSet, "set.namespace": namespace}
	}
	c.shard, _ = seal.ParseShard(node.Text(spec, "shard")) // The trial reports a bad one.
	return c, c.trial()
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
	for _, f := range render.Run([]*object.Object{standIn}, opts).Findings {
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
