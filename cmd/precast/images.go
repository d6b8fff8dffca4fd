package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/images"
)

func newImages() *cobra.Command {
	var flags renderFlags
	var format finding.Format
	var generatedOnly bool // Not the render's option, which refuses to lose an edit of an input.
	cmd := &cobra.Command{
		Use:   "images PATH...",
		Short: "List the images that the rendered objects run, for mirroring",
		Long: `List the final images, after settings and patches: sorted, each once, one a line.

The list covers every target, the workloads among the inputs, and in Overrides mode the agents that Sveltos will build.`,
		Example: `  precast images fleet/
  precast images fleet/ --target SveltosCluster/edge/store-1
  precast images fleet/ --generated-only --format json`,
		Args: needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			flags.AllTargets = true
			result := flags.run(cmd, paths)
			if report(cmd, result.Findings) != nil {
				return fmt.Errorf("%s; no images were listed", finding.Plural(result.Findings.Count(finding.Error), "error"))
			}
			return writeFailure(images.Write(cmd.OutOrStdout(), images.List(result, generatedOnly), format))
		},
	}
	flags.addTo(cmd)
	cmd.Flags().Lookup("target").Usage = "list only the images of the managed cluster `KIND/NS/NAME` (default: every target)"
	cmd.Flags().BoolVar(&generatedOnly, "generated-only", false, "leave out the workloads among the inputs")
	cli.ChoiceVar(cmd, &format, "format", "", "json also says who uses each image", finding.Text, finding.JSON)
	return cmd
}
