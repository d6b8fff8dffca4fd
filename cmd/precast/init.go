package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/host/scaffold"
)

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a working set-up for kustomize, kpt, Argo CD, Helm, Flux, CI or the controller",
		Long: `Write a working set-up in DIR, or in the working directory, and print the next steps.
Inputs that are already there are used, a RenderConfig too. No file is replaced: init writes all or nothing.

On a fleet that already runs, a second agent for one cluster breaks Sveltos, so a new RenderConfig is in Overrides mode.`,
		Example: `  precast init kustomize fleet/
  precast init ci --inputs fleet/`,
	}
	var inputs string
	ci := newInitHost("ci", "Write a GitHub Actions workflow in the repository whose top is DIR", "--inputs fleet/",
		func(dir string) (*scaffold.Plan, error) { return scaffold.CI(dir, inputs) })
	ci.Flags().StringVar(&inputs, "inputs", "", "the fleet's `folder`, from DIR (default: where its clusters and RenderConfig are)")
	cmd.AddCommand(ci,
		newInitHost("kustomize", "Write a kustomization that runs precast, and fails if it is skipped", "fleet/", scaffold.Kustomize),
		newInitHost("shim", "Write the install of the precast-shim controller, for clusters that are not in Git", "fleet/", scaffold.Shim),
		newInitHost("helm", "Write a Helm 4 post-renderer, and a chart if DIR is none", "fleet/", scaffold.Helm),
		newInitHost("flux", "Write a workflow that renders to a branch, and the Flux objects that apply it", "fleet/", scaffold.Flux),
		newInitHost("kpt", "Write a kpt package that runs precast", "fleet/", scaffold.Kpt),
		newInitHost("argocd", "Write an Argo CD Application and the plugin's sidecar", "fleet/", scaffold.ArgoCD))
	return cmd
}

func newInitHost(host, short, example string, plan func(dir string) (*scaffold.Plan, error)) *cobra.Command {
	return &cobra.Command{
		Use:     host + " [DIR]",
		Short:   short,
		Example: "  precast init " + host + " " + example,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = filepath.Clean(args[0])
			}
			p, err := plan(dir)
			if err != nil {
				return err
			}
			if err := p.Write(); err != nil {
				return err
			}
			return writeFailure(p.Describe(cmd.OutOrStdout()))
		},
	}
}
