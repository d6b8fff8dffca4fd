package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/cli"
	"precast.dev/precast/internal/shim/controller"
)

// watchedMaxPrune stands in for the limit by share, which would refuse to prune the only Rollouts install.
const watchedMaxPrune = 100

type runFlags struct{ controller.Options }

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [-f PATH | --config FILE]",
		Short: "Keep rendered output applied, or render from the cluster's own objects",
		Long: `run is a controller. With -f it keeps rendered output applied, and reloads it on change.
Without, it renders from the SveltosClusters, Cluster API Clusters, RolloutManagers
and patch ConfigMaps in the cluster, and writes each RolloutManager's status.

A bad file or object never removes what runs: the last good state stays.`,
		Example: `  precast-shim run -f /etc/precast/rendered --prune --leader-elect
  precast-shim run --config render-config.yaml --metrics-bind-address :8080`,
		Args: cobra.NoArgs,
	}
	var f runFlags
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
		f.LeaderElectionNamespace = cmp.Or(f.LeaderElectionNamespace, f.Namespace)
		f.Log = serverLog(cmd)
		return controller.Run(cmd.Context(), config, f.Options)
	}
	return cmd
}

func (f *runFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.Files, "filename", "f", nil, "file or folder of rendered output to keep applied; may be repeated")
	flags.StringVar(&f.Config, "config", "", "file of the RenderConfig, and any Adoption, for the cluster's own objects")
	flags.DurationVar(&f.Resync, "resync", 10*time.Minute, "reconcile this often, even if nothing seems to have changed")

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
	case slices.Contains(f.Files, "-") || f.Config == "-":
		return cli.Usagef("stdin cannot be reloaded: name a file")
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
