package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
)

func newTargets() *cobra.Command {
	var flags renderFlags
	var format finding.Format
	cmd := &cobra.Command{
		Use:   "targets PATH...",
		Short: "List the managed clusters that have objects of their own",
		Long: `List the clusters that run their agents themselves, one a line, as --target takes them.

As JSON, the list is a file for the Git generator of an Argo CD ApplicationSet.`,
		Example: `  precast targets fleet/
  precast targets fleet/ --format json > targets.json`,
		Args: needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			flags.AllTargets = true
			result := flags.run(cmd, paths)
			if report(cmd, result.Findings) != nil {
				return fmt.Errorf("%s; no targets were listed", finding.Plural(result.Findings.Count(finding.Error), "error"))
			}
			return writeFailure(writeTargets(cmd.OutOrStdout(), result.Targets()[1:], format))
		},
	}
	flags.addTo(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("target"))
	cli.ChoiceVar(cmd, &format, "format", "", "json gives each target's kind, namespace and name too", finding.Text, finding.JSON)
	return cmd
}

// listedTarget's fields become the parameters of an ApplicationSet's template.
type listedTarget struct {
	Target    string `json:"target"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func writeTargets(w io.Writer, targets []string, format finding.Format) error {
	if format == finding.Text {
		_, err := io.WriteString(w, strings.Join(append(targets, ""), "\n"))
		return err
	}
	listed := make([]listedTarget, len(targets))
	for i, target := range targets {
		cluster, _ := fleet.ParseCluster(target)
		listed[i] = listedTarget{target, cluster.Kind, cluster.Namespace, cluster.Name}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(listed)
}
