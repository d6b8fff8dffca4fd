package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/host/helm"
	"precast.dev/precast/internal/model/finding"
)

func newHelm() *cobra.Command {
	var flags renderFlags
	var log string
	cmd := &cobra.Command{
		Use:   "helm [PATH...]",
		Short: "Run as a post-renderer of Helm 4",
		Long: `Render the manifests on stdin, together with any paths, and mark the clusters so that Helm never deletes them.
precast init helm writes the plugin that runs this command. Give it flags and paths with --post-renderer-args.

Helm discards a post-renderer's stderr, so findings go to Helm's own stderr on Linux, and elsewhere to the terminal.`,
		Example: `  helm upgrade --install fleet fleet/ --post-renderer precast
  helm template fleet/ --post-renderer precast --post-renderer-args=--strict`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			flags.HostPrunes = true
			result := flags.run(cmd, append([]string{"-"}, paths...))
			findings := helm.AtTemplates(result.Findings, result.Inputs)
			if err := errors.Join(showUnderHelm(findings, log), report(cmd, findings)); err != nil {
				return err
			}
			return writeFailure(output.Stream(cmd.OutOrStdout(), helm.Manifests(result)))
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&log, "log", "", "also write the findings to `FILE`")
	validate := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error { return showErrorUnderHelm(validate(cmd, args)) }
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return showErrorUnderHelm(err) })
	return cmd
}

func showUnderHelm(findings finding.List, log string) error {
	var text strings.Builder
	_ = finding.WriteText(&text, findings) // A Builder cannot fail.
	tellHelmUser(text.String())
	if log == "" {
		return nil
	}
	return showErrorUnderHelm(os.WriteFile(log, []byte(text.String()), 0o666)) //nolint:gosec // The user's own file, under the user's umask.
}

func showErrorUnderHelm(err error) error {
	if err != nil {
		tellHelmUser(fmt.Sprintf("precast: %v\n", err))
	}
	return err
}

func tellHelmUser(text string) {
	if text != "" && helm.IsCaller() {
		_ = helm.Show(text) // With neither a terminal nor Helm's stderr, only --log is left.
	}
}
