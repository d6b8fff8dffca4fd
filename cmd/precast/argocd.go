package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/host/argocd"
	"precast.dev/precast/internal/model/finding"
)

func newArgoCD() *cobra.Command {
	cmd := &cobra.Command{Use: "argocd", Short: "Run as an Argo CD config management plugin"}
	var flags renderFlags
	generate := &cobra.Command{
		Use:   "generate [PATH...]",
		Short: "Render the Application's folder",
		Long: `Render the working directory, or the given paths, with the Application's parameters:
sveltos-version, target, shard, strict and generated-only.

Argo CD hides warnings, so a missing Sveltos version and an output of more than 3,000 objects are errors here.`,
		Example: `  cd fleet && PARAM_SVELTOS_VERSION=v1.14.0 precast argocd generate`,
		RunE:    func(cmd *cobra.Command, paths []string) error { return runArgoCD(cmd, &flags, paths) },
	}
	flags.addInputFlags(generate)
	cmd.AddCommand(generate, newArgoCDDiscover(), &cobra.Command{
		Use:     "parameters",
		Short:   "Announce the Application parameters to Argo CD, as JSON",
		Example: `  precast argocd parameters`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return writeFailure(json.NewEncoder(cmd.OutOrStdout()).Encode(argocd.Announcements()))
		},
	})
	return cmd
}

func newArgoCDDiscover() *cobra.Command {
	return &cobra.Command{
		Use:   "discover",
		Short: "Tell Argo CD whether the working directory is for precast",
		Long: `Print a file's name if the working directory has a precast.yaml, or if its kustomization,
a base or a component lists precast. Otherwise print nothing, and Argo CD looks for another tool.`,
		Example: `  cd overlays/prod && precast argocd discover`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file := argocd.Discover()
			if file == "" {
				return nil
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), file)
			return writeFailure(err)
		},
	}
}

// mostArgoCDErrors keeps a failure short enough for the Application's status.
const mostArgoCDErrors = 10

func runArgoCD(cmd *cobra.Command, flags *renderFlags, paths []string) error {
	opts, err := argocd.ReadOptions(os.Getenv)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	opts.Namespace = flags.Namespace
	flags.Options = opts
	result := flags.run(cmd, paths)
	if result.Findings.Failed() {
		errors := slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return f.Severity != finding.Error })
		_ = report(cmd, errors[:min(len(errors), mostArgoCDErrors)])
		return refusal(errors)
	}
	return finish(cmd, result.Findings, output.Stream(cmd.OutOrStdout(), result.Manifests()))
}
