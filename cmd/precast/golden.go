package main

import (
	"slices"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/cli"
	"precast.dev/precast/internal/golden"
)

func newTest() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "test DIR...",
		Short: "Hold golden cases against what they render",
		Long: `Render each folder that has an input/ folder, and hold its objects and findings against its expected/ folder.
A refusal can be a case: then expected/ holds only findings.txt.`,
		Example: `  precast test cases/
  precast test cases/azure --update`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			cases, err := golden.Find(dirs)
			if err != nil {
				return cli.CouldNotCompare(err)
			}
			outcomes := golden.Run(cases, update)
			if err := golden.WriteText(cmd.OutOrStdout(), outcomes); err != nil {
				return writeFailure(err)
			}
			if slices.ContainsFunc(outcomes, golden.Outcome.Failed) {
				return cli.ErrReported
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "make expected/ hold what is rendered now")
	return cmd
}
