package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/install"
)

// everyPlugin is the argument that selects all installed plugins, as in d8.
const everyPlugin = "all"

type pluginFlags struct {
	*rppFlags
	dir               string
	skipClusterChecks bool
	force             bool
}

func newRPPPlugins(flags *rppFlags) *cobra.Command {
	f := &pluginFlags{rppFlags: flags}
	cmd := &cobra.Command{
		Use:   "plugins",
		Short: "Install and manage d8 plugins",
		Example: `  precast-shim rpp plugins install stronghold
  precast-shim rpp plugins update all`,
	}
	cmd.PersistentFlags().StringVar(&f.dir, "plugins-dir", "",
		"the `DIR` that holds plugins/ (default $DECKHOUSE_CLI_PATH, or "+install.SystemRoot+" if writable, or ~/.deckhouse-cli)")
	cmd.PersistentFlags().BoolVar(&f.skipClusterChecks, "skip-cluster-checks", false,
		"only warn of a contract's cluster requirements (default $D8_PLUGINS_SKIP_CLUSTER_CHECKS)")
	cmd.AddCommand(newPluginVersions(f), newPluginContract(f), newPluginInstall(f), newPluginUpdate(f), newPluginList(f), newPluginRemove(f))
	return cmd
}

func (f *pluginFlags) root(installed bool) (install.Root, error) {
	if dir := cmp.Or(f.dir, os.Getenv("DECKHOUSE_CLI_PATH")); dir != "" {
		dir, err := filepath.Abs(dir)
		return install.Root(dir), err
	}
	root, err := install.DefaultRoot(install.SystemRoot, installed)
	if err != nil {
		return "", fmt.Errorf("no folder for plugins: %w: pass --plugins-dir", err)
	}
	return root, nil
}

func (f *pluginFlags) plugins(cmd *cobra.Command) (*install.Plugins, error) {
	skip := f.skipClusterChecks
	if !cmd.Flags().Changed("skip-cluster-checks") {
		skip, _ = strconv.ParseBool(os.Getenv("D8_PLUGINS_SKIP_CLUSTER_CHECKS"))
	}
	cluster := install.Cluster{
		Kubernetes: readOnce(cmd, f, rpp.KubernetesVersion),
		Deckhouse:  readOnce(cmd, f, rpp.DeckhouseVersion),
		Modules:    readOnce(cmd, f, rpp.EnabledModules),
	}
	root, err := f.root(cmd.Name() != "install")
	return &install.Plugins{Source: f.source(cmd), Root: root, Cluster: cluster, SkipClusterChecks: skip, Force: f.force}, err
}

// readOnce puts off a read of the cluster until a contract needs it, and keeps the answer.
func readOnce[T any](cmd *cobra.Command, f *pluginFlags, read func(context.Context, *rest.Config) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (none T, _ error) {
		config, err := f.config()
		if err != nil {
			return none, err
		}
		return read(cmd.Context(), config)
	})
}

// pluginNames extends a check of the argument count with a check that each argument is a valid plugin name.
func pluginNames(count cobra.PositionalArgs) cobra.PositionalArgs {
	return cobra.MatchAll(count, func(_ *cobra.Command, names []string) error {
		for _, name := range names {
			if _, err := rpp.Plugin(name); err != nil {
				return err
			}
		}
		if len(names) > 1 && slices.Contains(names, everyPlugin) {
			return errors.New("give either plugins' names or all, not both")
		}
		return nil
	})
}

func newPluginVersions(f *pluginFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "versions NAME",
		Short:   "List a plugin's published versions, newest first",
		Example: "  precast-shim rpp plugins versions stronghold",
		Args:    pluginNames(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			image, err := rpp.Plugin(args[0])
			if err != nil {
				return err
			}
			versions, err := f.source(cmd).Versions(cmd.Context(), image)
			if err != nil {
				return err
			}
			var installed install.Installed
			if root, err := f.root(true); err == nil {
				installed, _ = root.Find(args[0])
			}
			return writeVersions(cmd.OutOrStdout(), versions, installed.Version, nil)
		},
	}
}

func newPluginContract(f *pluginFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "contract NAME",
		Short: "Print a plugin's contract: its description and requirements",
		Example: `  precast-shim rpp plugins contract stronghold
  precast-shim rpp plugins contract stronghold --version v1.2.0 --output json`,
		Args: pluginNames(cobra.ExactArgs(1)),
	}
	choice := addChoice(cmd)
	cli.ChoiceVar(cmd, &output, "output", "o", "the format of the contract", "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		contract, err := f.source(cmd).Contract(cmd.Context(), args[0], *choice)
		if err != nil {
			return err
		}
		if output == "json" {
			return finding.WriteJSON(cmd.OutOrStdout(), contract)
		}
		document, err := yaml.Marshal(contract)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(document)
		}
		return err
	}
	return cmd
}

func newPluginInstall(f *pluginFlags) *cobra.Command {
	return f.withChange((*install.Plugins).Install, &cobra.Command{
		Use:   "install NAME...",
		Short: "Install the newest stable version of a plugin whose requirements hold",
		Long: `Install the newest stable version of a plugin whose requirements hold.

The download is verified against its manifest before it is run, and a failure leaves the old version working.
The plugins that it needs are installed with it.
A plugin that is installed already is updated. Several are installed in the order given.`,
		Example: `  precast-shim rpp plugins install stronghold
  precast-shim rpp plugins install stronghold --version v1.3.0-rc.1`,
	})
}

func newPluginUpdate(f *pluginFlags) *cobra.Command {
	return f.withChange((*install.Plugins).Update, &cobra.Command{
		Use:   "update NAME...|all",
		Short: "Update installed plugins, each within its major version",
		Example: `  precast-shim rpp plugins update all
  precast-shim rpp plugins update stronghold --use-major 2`,
	})
}

type pluginChange func(*install.Plugins, context.Context, string, install.Choice) (install.Change, error)

func (f *pluginFlags) withChange(change pluginChange, cmd *cobra.Command) *cobra.Command {
	choice := addChoice(cmd)
	cmd.Flags().BoolVar(&f.force, "force", false, "download the chosen version even if it is installed")
	cmd.Args = pluginNames(cobra.MinimumNArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *choice != (install.Choice{}) && (len(args) > 1 || args[0] == everyPlugin) {
			return cli.Usagef("--version and --use-major apply to one plugin: name only that one")
		}
		if cmd.Name() == "install" && slices.Contains(args, everyPlugin) {
			return cli.Usagef("the proxy has no catalogue: name each plugin to install")
		}
		plugins, err := f.plugins(cmd)
		if err != nil {
			return err
		}
		return eachPlugin(cmd, plugins, args, func(name string) (any, error) {
			return change(plugins, cmd.Context(), name, *choice)
		})
	}
	return cmd
}

// eachPlugin calls do for each plugin and prints the result. It continues after a failure, unless every other plugin would fail the same way.
func eachPlugin(cmd *cobra.Command, plugins *install.Plugins, names []string, do func(name string) (any, error)) (err error) {
	if slices.Equal(names, []string{everyPlugin}) {
		if names, err = plugins.Root.Names(); err != nil {
			return err
		} else if len(names) == 0 {
			cmd.PrintErrln("no plugin is installed in", plugins.Root)
		}
	}
	var failures []error
	for _, name := range names {
		outcome, err := do(name)
		switch {
		case err == nil:
			fmt.Fprintln(cmd.OutOrStdout(), outcome)
		case plugins.Source.FailsForAll(err) || cmd.Context().Err() != nil:
			return errors.Join(append(failures, err)...)
		default:
			failures = append(failures, fmt.Errorf("plugin %s: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

func newPluginList(f *pluginFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the installed plugins; needs no cluster",
		Example: "  precast-shim rpp plugins list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			root, err := f.root(true)
			if err != nil {
				return err
			}
			installed, err := root.List()
			if err != nil {
				return err
			}
			if len(installed) == 0 {
				cmd.PrintErrln("no plugin is installed in", root)
				return nil
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tVERSION\tDESCRIPTION")
			for _, plugin := range installed {
				fmt.Fprintf(table, "%s\t%s\t%s\n", plugin.Name, plugin.Version, cmp.Or(plugin.Description, "-"))
			}
			return table.Flush()
		},
	}
}

func newPluginRemove(f *pluginFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME...|all",
		Short:   "Remove every version of a plugin; needs no cluster",
		Example: "  precast-shim rpp plugins remove stronghold",
		Args:    pluginNames(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			plugins, err := f.plugins(cmd)
			if err != nil {
				return err
			}
			defer plugins.WarnOfDependents(args)
			return eachPlugin(cmd, plugins, args, func(name string) (any, error) {
				return name + " is removed", plugins.Remove(name)
			})
		},
	}
}
