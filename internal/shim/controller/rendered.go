package controller

import (
	"context"
	"errors"

	"precast.dev/precast/internal/shim/apply"
)

// rendered plans what files of rendered output say.
type rendered struct{ *reloader[apply.Stream] }

func newRendered(opts Options) (rendered, error) {
	files, err := newReloader(opts.Files, opts.Log, func(last *apply.Stream) (*apply.Stream, error) {
		stream, err := apply.Read(opts.Files, opts.Stdin, opts.Namespace)
		switch {
		case err != nil || stream.Seal != nil:
			return stream, err
		case last != nil && last.Seal != nil:
			// The seal comes last, so this is how a file that was cut short looks.
			return nil, errors.New("the stream has lost its seal, and may be cut short; if it is meant to have none, restart")
		case opts.Apply.Prune:
			return nil, errors.New("--prune needs a sealed stream: set spec.set in the RenderConfig")
		}
		return stream, nil
	})
	return rendered{files}, err
}

func (r rendered) plan(context.Context, *pass) (*plan, error) {
	return &plan{stream: r.Current()}, nil
}
