package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/importer"
)

// exportLimit is above a render's, since an export holds every Deployment and ConfigMap of a cluster.
const exportLimit = 2 << 30

func newImport() *cobra.Command {
	var checked string
	limit := inputLimit{bytes: exportLimit}
	cmd := &cobra.Command{
		Use:   "import FILE|-",
		Short: "Write the pins and settings that match a live cluster",
		Long: `Write an Adoption and a RenderConfig under which precast renders what already runs.

FILE, or stdin for -, is the output of kubectl get deployments,configmaps -A -o yaml.
Clusters and RolloutManagers are used if it has them. What would still change goes to stderr.

Run it before the first apply to a live fleet: a second agent for one cluster breaks Sveltos.

With --check nothing goes to stdout. The exit code is 0 if the pins in PATH are current,
1 if they are stale, and 2 if they could not be compared.`,
		Example: `  kubectl get deployments,configmaps -A -o yaml | precast import - > imported.yaml
  kubectl get deployments,configmaps,sveltosclusters,rolloutmanagers -A -o yaml > live.yaml
  precast import live.yaml --check fleet/`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return cli.Usagef("name one export, or - for stdin")
			case cmd.Flags().Changed("check") && checked == "":
				return cli.Usagef("--check needs the file or folder that holds the pins")
			case checked == "-" && args[0] == "-":
				return cli.Usagef("the export and --check cannot both be stdin")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			exported, findings := input.Paths(args, cmd.InOrStdin(), input.Options{MaxBytes: limit.bytes, Keep: importer.NewFilter()})
			if checked != "" {
				pinned, problems := input.Paths([]string{checked}, cmd.InOrStdin(), input.Options{MaxBytes: limit.bytes, Keep: importer.KeepPins})
				return checkPins(cmd, exported, pinned, append(findings, problems...))
			}
			if findings.Failed() {
				return report(cmd, findings)
			}
			result := importer.Import(exported)
			if err := report(cmd, append(findings, result.Findings...)); err != nil {
				return err
			}
			_, err := cmd.OutOrStdout().Write(result.YAML())
			return writeFailure(err)
		},
	}
	cmd.Flags().StringVar(&checked, "check", "", "write nothing, and fail if the pins in `PATH` are stale")
	cmd.Flags().Var(&limit, "max-input", "refuse an export that is larger than this")
	addFindingsFormat(cmd)
	return cmd
}

func checkPins(cmd *cobra.Command, exported, pinned []*object.Object, findings finding.List) error {
	compared := false
	if !findings.Failed() {
		var stale finding.List
		stale, compared = importer.Check(exported, pinned)
		findings.Add(stale...)
	}
	switch err := report(cmd, findings); {
	case !compared:
		return cli.CouldNotCompare(errors.New("the pins could not be compared"))
	case err != nil:
		return fmt.Errorf("%s; the pins do not match what runs", finding.Plural(findings.Count(finding.Error), "error"))
	}
	return nil
}
