// Package load is the one way from files to a render, so that every command and host sees the same inputs.
package load

import (
	"precast.dev/precast/internal/input"
	"precast.dev/precast/internal/render"
	"precast.dev/precast/schemas"
)

// Options say how files are read, and then rendered.
type Options struct {
	render.Options
	// MaxBytes limits all inputs together; 0 means the reader's default.
	MaxBytes int64
	// Exclude holds gitignore patterns, in addition to the setting inputs.exclude.
	Exclude []string
	// Kustomize overrides the setting inputs.kustomize, where it is set.
	Kustomize schemas.When
}

// Render reads the files, folders and streams of a source, and renders them.
func Render(source input.Source, opts Options) *render.Result {
	objects, findings := source.Read(input.Options{MaxBytes: opts.MaxBytes, Keep: render.DropGenerated})
	opts.ReadFindings, opts.ReadFile = append(findings, opts.ReadFindings...), source.Beside
	return render.Run(objects, opts.Options)
}
