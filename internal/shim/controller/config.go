package controller

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/pipeline/runconfig"
	"precast.dev/precast/schemas"
)

// config is how the cluster's inputs are rendered.
type config struct {
	*runconfig.Config
	options render.Options
	shard   fleet.Shard
}

// readConfig gives the defaults where there is no --config. last is the config in use, or nil.
func readConfig(opts Options, last *config) (*config, error) {
	c := &config{Config: new(runconfig.Config)}
	if opts.Config != "" {
		var err error
		if c.Config, err = runconfig.Read(input.Source{Paths: []string{opts.Config}, Stdin: opts.Stdin}); err != nil {
			return nil, err
		}
	}
	if last != nil && last.SharedWithRender() && !c.SharedWithRender() {
		// A folder looks so in the middle of a checkout, and run would take every cluster and render's set.
		return nil, errors.New("only the RenderConfig is left, which would hand every live cluster to run; if that is meant, restart")
	}
	c.options = c.RenderOptions(opts.Namespace)
	c.shard, _ = fleet.ParseShard(c.Spec.Shard) // Reading has reported a bad one.
	return c, c.trial()
}

// trial renders a stand-in cluster, since some settings are checked only when there is an agent.
func (c *config) trial() error {
	standIn := object.New(object.TreeOf(&schemas.SveltosCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: schemas.SveltosGroup + "/v1beta1", Kind: schemas.KindSveltosCluster},
		ObjectMeta: metav1.ObjectMeta{Namespace: "any", Name: "cluster"},
	}))
	return runconfig.Errors(render.Run(append([]*object.Object{standIn}, c.Pins...), c.options).Findings)
}

// errorLines returns the findings, one to a line.
func errorLines(findings finding.List) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.String())
	}
	return strings.Join(lines, "\n")
}
