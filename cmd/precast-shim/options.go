package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/shim/apply"
)

// addPlanOptions adds the flags that decide what a run would do.
func addPlanOptions(cmd *cobra.Command, opts *apply.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&opts.Prune, "prune", false, "delete the set's generated objects that have left the stream, which must be sealed")
	flags.Var(count{&opts.MaxPrune, 0}, "max-prune", "the most objects to prune (default: 100, and above 10 at most 20% of the set)")
	flags.BoolVar(&opts.ForceConflicts, "force-conflicts", false, "take fields that other field managers own")
	flags.BoolVar(&opts.Replace, "replace", false, "delete and create an object if an immutable field differs, such as its selector")
	flags.BoolVar(&opts.TakeOver, "take-over", false, "take objects that belong to another set, also for a stream without a seal")
}

// addPaceOptions adds the flags that decide how fast a run goes.
func addPaceOptions(cmd *cobra.Command, opts *apply.Options) {
	flags := cmd.Flags()
	flags.Var(count{&opts.MaxRestarts, 0}, "max-restarts",
		fmt.Sprintf("the most workloads to restart without batches (default %d, or a smaller --batch-size)", apply.DefaultMaxRestarts))
	flags.Var(count{&opts.BatchSize, 1}, "batch-size", fmt.Sprintf("the workloads in a batch (default %d)", apply.DefaultBatchSize))
	flags.BoolVar(&opts.RestartOperator, "restart-addon-controller", false, "restart Sveltos' addon-controller whenever a drift agent is behind its override")
	addTimeout(cmd, opts)
}

func addTimeout(cmd *cobra.Command, opts *apply.Options) {
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", apply.DefaultTimeout, "how long to wait for readiness, for a batch, or for another run")
}

// count is a flag for a number that may be left out.
type count struct {
	value **int
	least int
}

func (c count) Type() string { return "N" }

func (c count) String() string {
	if *c.value == nil {
		return ""
	}
	return strconv.Itoa(**c.value)
}

func (c count) Set(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil || number < c.least {
		return fmt.Errorf("write a whole number from %d", c.least)
	}
	*c.value = &number
	return nil
}
