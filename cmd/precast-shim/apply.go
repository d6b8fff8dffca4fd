package main

import (
	"errors"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/shim/apply"
)

func newApply() *cobra.Command {
	var flags streamFlags
	var opts apply.Options
	cmd := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Apply rendered output, beside a running Sveltos",
		Long: `Apply rendered output by server-side apply, as the field manager precast.

Agents are found by their labels and taken over under their own names. What can be foreseen
to fail is refused before the first write. A conflict is reported, and the other objects still apply.`,
		Example: `  precast render fleet/ | precast-shim apply -f -
  precast-shim apply -f rendered/management --prune --wait
  precast render fleet/ | precast-shim apply -f - --dry-run --output json`,
		RunE: flags.runAndPrint(apply.Apply, &opts),
	}
	flags.addTo(cmd)
	addPlanOptions(cmd, &opts)
	addPaceOptions(cmd, &opts)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "have the server check everything, and change nothing")
	cmd.Flags().BoolVar(&opts.Wait, "wait", false, "wait until every object is ready")
	return cmd
}

func newDiff() *cobra.Command {
	var flags streamFlags
	opts := apply.Options{DryRun: true, ShowChanges: true}
	cmd := &cobra.Command{
		Use:   "diff -f FILE|DIR|-",
		Short: "Show what apply would change in the cluster",
		Long: `Show the fields that apply would change, by a dry run on the server. Secret values are hidden.

Exit codes: 0 no difference; 1 different; 2 the comparison could not run.`,
		Example: `  precast render fleet/ | precast-shim diff -f - --prune`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := flags.run(cmd, apply.Apply, opts)
			switch err = flags.print(cmd, report, err); {
			case err != nil && (!errors.Is(err, cli.ErrReported) || report.Has(apply.Failed)):
				return cli.CouldNotCompare(err)
			case err == nil && report.Writes():
				return cli.ErrReported
			}
			return err
		},
	}
	flags.addTo(cmd)
	addPlanOptions(cmd, &opts)
	return cmd
}

func newStatus() *cobra.Command {
	var flags streamFlags
	var opts apply.Options
	cmd := &cobra.Command{
		Use:     "status -f FILE|DIR|-",
		Short:   "Tell whether rendered output is applied and ready",
		Long:    "Tell whether each object is applied as rendered, and ready. It needs only the rights to read, and exits 1 if any is not.",
		Example: `  precast render fleet/ | precast-shim status -f - --wait --timeout 2m`,
		RunE:    flags.runAndPrint(apply.Status, &opts),
	}
	flags.addTo(cmd)
	addTimeout(cmd, &opts)
	cmd.Flags().BoolVar(&opts.Wait, "wait", false, "wait until every applied object is ready")
	return cmd
}

func newDelete() *cobra.Command {
	var flags streamFlags
	var opts apply.Options
	cmd := &cobra.Command{
		Use:   "delete -f FILE|DIR|-",
		Short: "Delete the generated objects of rendered output",
		Long: `Delete the stream's generated objects that precast has applied.

Inputs stay, and so do Namespaces, Secrets that hold data, objects annotated precast.dev/keep,
agents whose cluster exists, and overrides that a cluster points to.`,
		Example: `  precast render rollouts/ | precast-shim delete -f - --dry-run`,
		RunE:    flags.runAndPrint(apply.Delete, &opts),
	}
	flags.addTo(cmd)
	addTimeout(cmd, &opts)
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "tell what would be deleted, and change nothing")
	return cmd
}
