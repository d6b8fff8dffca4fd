package main

import (
	"context"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/handover"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/policy/rollouts/adopt"
)

func newAdopt() *cobra.Command {
	var flags streamFlags
	var opts adopt.Options
	cmd := &cobra.Command{
		Use:   "adopt -f FILE|DIR|-",
		Short: "Take an Argo Rollouts install over from its operator",
		Long: `Take an Argo Rollouts install over from its operator. Stop the operator, adopt, and then apply with any tool.

The operator's claim on the fields ends, and the objects outlive their RolloutManager. Nothing restarts, and the
notification Secret keeps its data. Without --to, no tool meets a conflict afterwards, but only precast-shim
drops the fields that the input no longer sets.

Do not delete the operator's manifests: they hold the five Rollouts CRDs, and every Rollout would go with them.`,
		Example: `  precast render rollouts/ | precast-shim adopt -f - --dry-run
  precast-shim adopt -f install.yaml && precast-shim apply -f install.yaml
  precast-shim adopt -f install.yaml --to argocd-controller`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := handover.CheckManager(opts.To, adopt.OperatorManager); err != nil && cmd.Flags().Changed("to") {
				return cli.Usagef("--to: %w", err)
			}
			return flags.runAndPrint(func(ctx context.Context, client *kube.Client, stream *apply.Stream, _ apply.Options) (*apply.Report, error) {
				return adopt.Run(ctx, client, stream, opts)
			}, new(apply.Options))(cmd, nil)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&opts.To, "to", "",
		"give all fields to the field `MANAGER` that applies next: precast, kubectl (also for kpt), argocd-controller or another")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "report what would change, and write nothing")
	cmd.Flags().BoolVar(&opts.IgnoreOperator, "ignore-operator", false, "go on although the operator seems to run")
	return cmd
}

func newDetach() *cobra.Command {
	var flags streamFlags
	var opts apply.Options
	var successor string
	cmd := &cobra.Command{
		Use:   "detach -f FILE|DIR|-",
		Short: "Hand objects over to another tool, and leave them running",
		Long: `Hand objects over to another tool, and leave them running.

precast's fields pass to another field manager, and its labels and annotations go. The objects leave their set,
so no prune deletes them, and the set's record goes with its last member. Nothing restarts.

Stop what applies these objects first, since an apply takes them back.`,
		Example: `  precast render fleet/ | precast-shim detach -f - --dry-run
  precast render fleet/ | precast-shim detach -f - --to argocd-controller`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := handover.CheckManager(successor, kube.FieldManager); err != nil {
				return cli.Usagef("--to: %w", err)
			}
			return flags.runAndPrint(func(ctx context.Context, client *kube.Client, stream *apply.Stream, opts apply.Options) (*apply.Report, error) {
				return handover.Detach(ctx, client, stream, opts, successor)
			}, &opts)(cmd, nil)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&successor, "to", "kubectl", "the field `MANAGER` that applies next: kubectl (also for kpt), argocd-controller or another")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "report what would change, and write nothing")
	return cmd
}
