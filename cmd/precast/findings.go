package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/finding"
)

// report prints the findings, and returns an error if they fail the run.
func report(cmd *cobra.Command, findings finding.List) error {
	_ = finding.WriteText(cmd.ErrOrStderr(), findings) // There is nowhere left to say that stderr failed.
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
