package main

import (
	"github.com/spf13/cobra"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/host/krm"
)

func newFn() *cobra.Command {
	var limit inputLimit
	cmd := &cobra.Command{
		Use:   "fn",
		Short: "Run as a KRM function: a ResourceList on stdin and stdout",
		Long: `Run as a KRM function. Every input is handed back, and what an earlier pass generated is replaced.
The function config is a RenderConfig, or a ConfigMap whose keys are settings, such as sveltos.version.`,
		Example: `  kpt fn eval fleet/ --exec precast -- sveltos.version=v1.14.0
  kpt fn source fleet/ | precast fn`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runFunction(cmd, &limit) },
	}
	limit.addTo(cmd)
	addFindingsFormat(cmd)
	return cmd
}

func runFunction(cmd *cobra.Command, limit *inputLimit) error {
	findings, err := krm.Serve(cmd.InOrStdin(), cmd.OutOrStdout(), input.Options{MaxBytes: limit.bytes})
	return finish(cmd, findings, err)
}

func runPlugin(cmd *cobra.Command, configFile string) error {
	findings, err := krm.ServePlugin(configFile, cmd.InOrStdin(), cmd.OutOrStdout())
	return finish(cmd, findings, err)
}
