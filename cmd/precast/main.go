// Command precast builds offline the objects that operators build at run time.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/base/version"
)

func main() { os.Exit(cli.Execute(context.Background(), newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "precast",
		Short: "Build Sveltos agents, Argo Rollouts installs and their RBAC offline, from files in Git",
		Long: `precast builds offline, from files in Git, the objects that operators build at run time.

Without a command it is a KRM function for kustomize and kpt: a ResourceList in, a ResourceList out.
Given only a config file, it is a kustomize legacy plugin.

Exit codes: 0 done or no difference; 1 refused, failed or different; 2 wrong usage, or a comparison that could not run.`,
		Example: `  precast import live.yaml -o fleet/
  precast diff --git HEAD fleet/
  precast render fleet/
  kustomize build --enable-alpha-plugins --enable-exec fleet/
  kpt fn eval fleet/ --exec precast`,
		Version: version.String(),
		Args:    cobra.ArbitraryArgs,
		RunE:    runRoot,
	}
	root.AddCommand(
		newRender(), newFn(), newArgoCD(), newHelm(),
		newCheck(), newTest(), newDiff(), newExplain(),
		newImport(), newInit(), newSchema(), newImages(), newTargets(),
	)
	return root
}

func runRoot(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		if cli.IsTerminal(cmd.InOrStdin()) {
			return cmd.Help()
		}
		return runFunction(cmd, &inputLimit{})
	}
	info, err := os.Stat(args[0])
	if err != nil {
		return cli.UnknownCommand(cmd, args[0])
	}
	if info.IsDir() || len(args) > 1 || cli.IsTerminal(cmd.InOrStdin()) {
		return cli.Usagef("to render %s, run: precast render %s", args[0], args[0])
	}
	return runPlugin(cmd, args[0])
}
