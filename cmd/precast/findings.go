package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/registry"
)

// findingsFormat is the value of a --format flag that is about findings.
// For json and sarif it holds them back until the command ends, so that stderr is one document.
type findingsFormat struct {
	pflag.Value
	format finding.Format
	held   finding.List
}

// addFindingsFormat adds the --format flag that report obeys. Call it last: it wraps the command's hooks.
func addFindingsFormat(cmd *cobra.Command) {
	f := new(findingsFormat)
	cli.ChoiceVar(cmd, &f.format, "format", "", "how to write the findings on stderr", finding.Text, finding.JSON, finding.GitHub, finding.SARIF)
	flag := cmd.Flags().Lookup("format")
	f.Value, flag.Value = flag.Value, f

	cmd.SetFlagErrorFunc(f.end)
	cmd.Args, cmd.PreRunE = f.endOnError(cmd.Args), f.endOnError(cmd.PreRunE)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.end(cmd, run(cmd, args)) }
}

func (f *findingsFormat) endOnError(hook func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	if hook == nil {
		return nil
	}
	return func(cmd *cobra.Command, args []string) error {
		if err := hook(cmd, args); err != nil {
			return f.end(cmd, err)
		}
		return nil
	}
}

// end writes the document, if one was asked for, and passes on the command's error for its exit code.
func (f *findingsFormat) end(cmd *cobra.Command, err error) error {
	if !f.format.IsDocument() {
		return err
	}
	document := finding.Report{Findings: f.held, Rules: registry.Catalogue(), Dir: workingDir()}
	if err != nil && !errors.Is(err, cli.ErrReported) {
		document.Failure = err.Error()
	}
	writeErr := document.Write(cmd.ErrOrStderr(), f.format, false)
	cmd.Root().SetErr(io.Discard) // The document has said why the command failed.
	return errors.Join(err, writeErr)
}

func workingDir() string {
	dir, _ := os.Getwd() // Without it, absolute paths stay absolute.
	return dir
}

func findingsFormatOf(cmd *cobra.Command) *findingsFormat {
	if flag := cmd.Flags().Lookup("format"); flag != nil {
		if f, ok := flag.Value.(*findingsFormat); ok {
			return f
		}
	}
	return &findingsFormat{format: finding.Text}
}

// report prints the findings, and returns an error if they fail the run.
func report(cmd *cobra.Command, findings finding.List) error {
	if f, stderr := findingsFormatOf(cmd), cmd.ErrOrStderr(); f.format.IsDocument() {
		f.held.Add(findings...)
	} else {
		_ = finding.Report{Findings: findings, Dir: workingDir()}.Write(stderr, f.format, cli.PaletteFor(stderr)) // There is nowhere left to say that stderr failed.
	}
	return refusal(findings)
}

func refusal(findings finding.List) error {
	if findings.Failed() {
		return fmt.Errorf("%s; no manifests were written", finding.Plural(findings.Count(finding.Error), "error"))
	}
	return nil
}

// finish ends a command that has both findings and the outcome of its write.
func finish(cmd *cobra.Command, findings finding.List, writeErr error) error {
	if err := report(cmd, findings); err != nil {
		return err
	}
	return writeFailure(writeErr)
}

func writeFailure(err error) error {
	if err != nil {
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}
