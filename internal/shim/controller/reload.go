package controller

import (
	"context"
	"log/slog"
	"strings"

	"precast.dev/precast/internal/shim/reload"
)

// reloader holds the last good content of some files.
type reloader[T any] struct{ *reload.Value[T] }

func newReloader[T any](paths []string, log *slog.Logger, read func(last *T) (*T, error)) (*reloader[T], error) {
	log = log.With("path", strings.Join(paths, ", "))
	value, err := reload.New(reload.Source[T]{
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
	return &reloader[T]{value}, err
}

func (r *reloader[T]) follow(ctx context.Context, trigger func()) {
	r.Refresh() // The wait for the lease may have been long.
	go reload.Every(ctx, reload.Interval, func() {
		if r.Poll() {
			trigger()
		}
	})
}
