package controller

import (
	"errors"
	"log/slog"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/pipeline/runconfig"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/reload"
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
	return c, c.validate()
}

// validate renders a placeholder cluster, since some settings are checked only when something is generated.
func (c *config) validate() error {
	kind := registry.KindOf(fleet.ClusterKinds[0])
	placeholder := object.New(object.TreeOf(&metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: kind.APIVersion(), Kind: kind.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: "any", Name: "cluster"},
	}))
	return runconfig.Errors(render.Run(append([]*object.Object{placeholder}, c.Pins...), c.options).Findings)
}

// readStream reads the files of -f. last is the stream in use, or nil.
func readStream(opts Options, last *apply.Stream) (*apply.Stream, error) {
	stream, err := apply.Read(opts.Files, opts.Stdin, opts.Namespace)
	switch {
	case err != nil || stream.Seal != nil:
		return stream, err
	case last != nil && last.Seal != nil:
		// The seal comes last, so this is how a truncated file looks.
		return nil, errors.New("the stream has lost its seal, and may be cut short; if it is meant to have none, restart")
	case opts.Apply.Prune:
		return nil, errors.New("--prune needs a sealed stream: set spec.set in the RenderConfig")
	}
	return stream, nil
}

// newReloader keeps the last valid content of some files.
func newReloader[T any](paths []string, log *slog.Logger, read func(last *T) (*T, error)) (*reload.Value[T], error) {
	log = log.With("path", strings.Join(paths, ", "))
	return reload.New(reload.Source[T]{
		State: func() string { return reload.State(paths...) },
		Read:  read,
		Report: func(err error) {
			if err != nil {
				fileRejected.Set(1)
				log.Error("keeping the last good content", "error", err)
				return
			}
			fileRejected.Set(0)
			log.Info("reloaded")
		},
	})
}
