package main

import (
	"slices"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/golden"
	"precast.dev/precast/internal/review/junit"
)

func newTest() *cobra.Command {
	var update bool
	var inputs renderFlags
	var format finding.Format
	cmd := &cobra.Command{
		Use:   "test DIR...",
		Short: "Compare what golden cases render with what they expect",
		Long: `Render each folder that has an input/ folder, and compare its objects and findings with its expected/ folder.
A refusal can be a case: then expected/ holds only findings.txt.
With a verdicts.txt in expected/, what precast check finds is compared too.`,
		Example: `  precast test cases/
  precast test cases/azure --update
  precast test cases/ --format junit > report.xml`,
		Args: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				return cli.Usagef("name a case, or a folder of cases")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, dirs []string) error {
			cases, err := golden.Find(dirs)
			if err != nil {
				return cli.CouldNotCompare(err)
			}
			outcomes, stdout := golden.Run(cases, update, inputs.loadOptions()), cmd.OutOrStdout()
			if err := golden.Write(stdout, outcomes, format, workingDir(), cli.PaletteFor(stdout)); err != nil {
				return writeFailure(err)
			}
			if slices.ContainsFunc(outcomes, golden.Outcome.Failed) {
				return cli.ErrReported
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "make expected/ hold what is rendered now, in the cases that differ")
	inputs.addInputFlags(cmd)
	cli.ChoiceVar(cmd, &format, "format", "", "how to write the report on stdout", finding.Text, finding.JSON, finding.GitHub, finding.SARIF, junit.Format)
	return cmd
}
