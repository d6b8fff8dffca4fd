package main

import (
	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/check"
	"precast.dev/precast/internal/review/junit"
)

func newCheck() *cobra.Command {
	var flags renderFlags
	var format finding.Format
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Run the AdmissionPolicies over your manifests and all that is generated",
		Long: `Run the AdmissionPolicies among the inputs over every manifest, all that is generated, and the pods that workloads would make.

The report, on stdout, has every violation at its line, and how many objects each plugin judged.
Given an export of a cluster, it is an audit. It exits 1 on a denial or another error.`,
		Example: `  precast check policy.yaml apps/
  precast check fleet/ --format junit > report.xml
  helm template shop ./chart | precast check -n shop policy.yaml -
  kubectl get deployments,replicasets,pods -A -o yaml | precast check policy.yaml -`,
		Args: needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			result, stdout := check.Run(input.Source{Paths: paths, Stdin: cmd.InOrStdin()}, flags.loadOptions()), cmd.OutOrStdout()
			if err := result.Write(stdout, format, workingDir(), cli.PaletteFor(stdout)); err != nil {
				return writeFailure(err)
			}
			if result.Findings().Failed() {
				return cli.ErrReported
			}
			return nil
		},
	}
	flags.addTo(cmd)
	cmd.Flags().Lookup("target").Usage = "judge only the objects of the managed cluster `KIND/NS/NAME` (default: every target)"
	cmd.Flags().Lookup("shard").Usage = "judge only share `I/N` of the clusters, counted from 0"
	cmd.Flags().Lookup("allow-empty").Usage = "pass although there is no policy, or nothing for it to judge"
	cmd.Flags().BoolVar(&flags.GeneratedOnly, "generated-only", false, "do not judge the inputs")
	cli.ChoiceVar(cmd, &format, "format", "", "how to write the report on stdout", finding.Text, finding.JSON, finding.GitHub, finding.SARIF, junit.Format)
	return cmd
}
