// Package fn runs precast from Go: as a KRM function, as a processor for the kpt SDK, or on files.
// All three give the same objects as the command.
package fn

import (
	"io"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/host/krm"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/render"
)

// Finding is one thing that is wrong with the inputs, or worth knowing. Parts that are unknown are empty.
type Finding struct {
	// Severity is error, warning or info.
	Severity string
	// Code is stable, and is explained in the manual.
	Code string
	// Object is KIND/NAMESPACE/NAME, or KIND/NAME.
	Object       string
	Field        string
	File         string
	Line         int
	Message, Fix string
}

// RefusedError is the error of a run that wrote no manifests because of its findings.
type RefusedError struct{ errors []string }

func (e *RefusedError) Error() string { return strings.Join(e.errors, "\n") }

// Options override the settings of the same names, where they are set.
type Options struct {
	Target, Shard string
	Strict        bool
	// GeneratedOnly leaves the inputs out of the output.
	GeneratedOnly bool
	// AllowEmpty accepts paths that hold no input that precast knows.
	AllowEmpty bool
	// Namespace is for namespaced inputs that name none.
	Namespace string
}

// Render writes the manifests for files and folders as one YAML stream.
// If a finding is an error, it writes nothing and returns a *RefusedError.
func Render(w io.Writer, paths []string, opts Options) ([]Finding, error) {
	result := load.Render(input.Source{Paths: paths}, load.Options{Options: render.Options{
		Target: opts.Target, Shard: opts.Shard, Strict: opts.Strict, GeneratedOnly: opts.GeneratedOnly, AllowEmpty: opts.AllowEmpty, Namespace: opts.Namespace,
	}})
	if result.Findings.Failed() {
		return outcome(result.Findings, nil)
	}
	return outcome(result.Findings, output.Stream(w, result.Manifests()))
}

// Run reads a ResourceList and writes the answering one.
// If a finding is an error, that list has no items and Run returns a *RefusedError.
func Run(r io.Reader, w io.Writer) ([]Finding, error) {
	return outcome(krm.Serve(r, w, input.Options{}))
}

func outcome(findings finding.List, err error) ([]Finding, error) {
	var public []Finding
	var errors []string
	for _, f := range findings {
		converted := Finding{
			Severity: string(f.Severity), Code: string(f.Code), Field: f.Field, File: f.File, Line: f.Line, Message: f.Message, Fix: f.Fix,
		}
		if f.Object.Kind != "" {
			converted.Object = f.Object.String()
		}
		public = append(public, converted)
		if f.Severity == finding.Error {
			errors = append(errors, f.String())
		}
	}
	if err == nil && errors != nil {
		err = &RefusedError{errors: errors}
	}
	return public, err
}
