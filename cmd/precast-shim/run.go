package main

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/controller"
	"precast.dev/precast/internal/shim/policy"
	"precast.dev/precast/internal/shim/policy/rollouts"
	"precast.dev/precast/internal/shim/policy/sveltos"
)

// watchedMaxPrune replaces the default percentage, which would refuse to prune the only Rollouts install.
const watchedMaxPrune = 100

type runFlags struct {
	controller.Options
	once bool
	// report holds --output and --verbose.
	report streamFlags
}

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [-f PATH | --config PATH] [--once]",
		Short: "Keep rendered output applied, or render from the cluster's own objects",
		Long: `run is a controller. With -f it keeps rendered output applied, and reloads it on change.
Without, it renders from the SveltosClusters, Cluster API Clusters, RolloutManagers
and patch ConfigMaps in the cluster, and writes each RolloutManager's status.

--config may be the folder that precast render reads. run then leaves to render what render
writes, and applies the overrides of the other clusters, on which it changes only annotations.

A bad file or object never removes what runs: the last good state stays.
With --once it prints a report, and exits 1 if anything failed, conflicted or was held back.`,
		Example: `  precast-shim run -f /etc/precast/rendered --prune --leader-elect
  precast-shim run --config render-config.yaml --metrics-bind-address :8080
  precast-shim run --config fleet/ --once`,
		Args: cobra.NoArgs,
	}
	f := runFlags{Options: controller.Options{Policies: []controller.Policy{sveltos.ControllerPolicy, rollouts.ControllerPolicy}}}
	f.addTo(cmd)
	conn := addConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.complete(cmd); err != nil {
			return err
		}
		config, err := conn.config()
		if err != nil {
			return err
		}
		if f.Namespace, _, err = conn.ToRawKubeConfigLoader().Namespace(); err != nil {
			return err
		}
		if f.once {
			return f.reconcileOnce(cmd, config)
		}
		f.LeaderElectionNamespace = cmp.Or(f.LeaderElectionNamespace, f.Namespace)
		f.Log = serverLog(cmd)
		return controller.Run(cmd.Context(), config, f.Options)
	}
	return cmd
}

func (f *runFlags) reconcileOnce(cmd *cobra.Command, config *rest.Config) error {
	for _, name := range []string{"resync", "leader-elect", "health-probe-bind-address", "metrics-bind-address"} {
		if cmd.Flags().Changed(name) { // No error, so that a Job can take the Deployment's arguments.
			cmd.PrintErrf("--%s has no effect with --once\n", name)
		}
	}
	f.Stdin, f.Log = cmd.InOrStdin(), slog.New(slog.DiscardHandler)
	outcome, err := controller.Once(cmd.Context(), config, f.Options)
	_ = finding.WritePainted(cmd.ErrOrStderr(), outcome.Findings, cli.PaletteFor(cmd.ErrOrStderr())) // There is nowhere left to report it.
	if err == nil && len(outcome.Report.Results) == 0 {
		cmd.PrintErrln("nothing to apply: no object needs to be generated")
	}
	return f.report.print(cmd, outcome.Report, err)
}

func (f *runFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.Files, "filename", "f", nil, "file or folder of rendered output to keep applied; may be repeated")
	flags.StringVar(&f.Config, "config", "", "file or folder with the RenderConfig for the cluster's own objects")
	flags.BoolVar(&f.once, "once", false, "reconcile one time, print a report and exit")
	flags.BoolVarP(&f.report.verbose, "verbose", "v", false, "with --once, also list the objects that need no attention")
	cli.ChoiceVar(cmd, &f.report.format, "output", "o", "with --once, the report's format", "text", "json")
	flags.DurationVar(&f.Resync, "resync", 10*time.Minute, "reconcile this often, even if nothing seems to have changed")

	f.Apply.Policies = policy.All
	addPlanOptions(cmd, &f.Apply)
	addPaceOptions(cmd, &f.Apply)
	flags.Lookup("prune").Usage = "delete generated objects that are no longer rendered (default true without -f)"
	flags.Lookup("max-prune").Usage = "the most objects that one reconcile may prune (default as for apply with -f, else 100)"
	flags.Lookup("force-conflicts").Usage = "take fields from other managers, but never from Sveltos"

	flags.BoolVar(&f.LeaderElect, "leader-elect", false, "reconcile only while holding a Lease, so that several replicas can run")
	flags.StringVar(&f.LeaderElectionNamespace, "leader-election-namespace", "", "namespace of the Lease (default the pod's, or the context's)")
	flags.StringVar(&f.LeaderElectionID, "leader-election-id", "precast-shim", "name of the Lease; give each set and shard its own")
	flags.StringVar(&f.ProbeAddress, "health-probe-bind-address", "0", "address of /healthz and /readyz, such as :8081; 0 for none")
	flags.StringVar(&f.MetricsAddress, "metrics-bind-address", "0", "address of /metrics, such as :8080; 0 for none")
}

// complete checks the flags, and fills in the defaults that depend on -f.
func (f *runFlags) complete(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case len(f.Files) > 0 && f.Config != "":
		return cli.Usagef("-f takes output that is rendered already, so --config would have no effect: pass one of them")
	case !f.once && (slices.Contains(f.Files, "-") || f.Config == "-"):
		return cli.Usagef("stdin cannot be reloaded: name a file, or pass --once")
	case !f.once && (given("output") || given("verbose")):
		return cli.Usagef("--output and --verbose are for the report of --once")
	case slices.Contains(f.Files, "") || given("config") && f.Config == "":
		return cli.Usagef("the path of -f or --config is empty")
	case f.Resync <= 0 || f.Apply.Timeout <= 0:
		return cli.Usagef("--resync and --timeout must be above 0")
	}
	if len(f.Files) == 0 {
		f.Apply.Prune, f.Apply.MaxPrune = f.Apply.Prune || !given("prune"), cmp.Or(f.Apply.MaxPrune, new(watchedMaxPrune))
	}
	f.MetricsAddress = cmp.Or(f.MetricsAddress, "0") // controller-runtime reads "" as every interface.
	return nil
}
