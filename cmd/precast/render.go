package main

import (
	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/pipeline/load"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/schemas"
)

// renderFlags are those of every command that renders paths.
type renderFlags struct {
	render.Options
	limit     inputLimit
	exclude   []string
	kustomize schemas.When
}

func (f *renderFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Target, "target", "", "the managed cluster to render for, as `KIND/NS/NAME` (default: the management cluster)")
	flags.StringVar(&f.Shard, "shard", "", "render only share `I/N` of the clusters, counted from 0")
	flags.BoolVar(&f.Strict, "strict", false, "fail on warnings")
	flags.BoolVar(&f.AllowEmpty, "allow-empty", false, "accept paths that hold no input that precast knows")
	f.addInputFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.validate() }
}

// addInputFlags adds the flags that say what is read.
func (f *renderFlags) addInputFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.Namespace, "namespace", "n", "", "the `NAMESPACE` of namespaced inputs that name none")
	cmd.Flags().StringArrayVar(&f.exclude, "exclude", nil, "do not read what matches this gitignore `PATTERN`; may be repeated")
	cli.ChoiceVar(cmd, &f.kustomize, "kustomize", "", "when to build a folder's kustomization; Auto is when it lists precast",
		schemas.Auto, schemas.Always, schemas.Never)
	f.kustomize = "" // Unless the flag is given, the setting decides.
	f.limit.addTo(cmd)
}

func (f *renderFlags) validate() error {
	if _, ok := fleet.ParseCluster(f.Target); !ok && f.Target != "" {
		return cli.Usagef("--target %q is not %s", f.Target, fleet.ClusterForms)
	}
	if _, err := fleet.ParseShard(f.Shard); err != nil {
		return cli.Usagef("--shard %w", err)
	}
	return nil
}

func (f *renderFlags) run(cmd *cobra.Command, paths []string) *render.Result {
	return load.Render(input.Source{Paths: paths, Stdin: cmd.InOrStdin()}, f.loadOptions())
}

func (f *renderFlags) loadOptions() load.Options {
	return load.Options{Options: f.Options, MaxBytes: f.limit.bytes, Exclude: f.exclude, Kustomize: f.kustomize}
}

func needsPaths(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cli.Usagef("name a file or a folder, or - for stdin")
	}
	return nil
}

func newRender() *cobra.Command {
	var flags renderFlags
	var dir string
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Render files, folders or stdin to manifests",
		Long: `Render files, folders or stdin (-) to one YAML stream, or with -o to a tree with a folder for each target.

The output is the inputs that are neither external nor local-config, and then what was generated.
Findings go to stderr. After any error nothing is written.`,
		Example: `  precast render fleet/
  precast render fleet/ -o rendered/
  precast render fleet/ --format sarif >/dev/null 2>precast.sarif
  precast render fleet/ --target SveltosCluster/edge/store-1
  kubectl get sveltosclusters -A -o yaml | precast render --generated-only precast.yaml -`,
		Args: needsPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			flags.AllTargets = dir != ""
			result := flags.run(cmd, paths)
			if err := report(cmd, result.Findings); err != nil {
				return err
			}
			if dir != "" {
				return writeFailure(output.Tree(dir, result.Shard(), result.ByTarget()))
			}
			return writeFailure(output.Stream(cmd.OutOrStdout(), result.Manifests()))
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVarP(&dir, "output", "o", "", "write a tree into `DIR`, replacing only what precast wrote there before")
	cmd.Flags().BoolVar(&flags.GeneratedOnly, "generated-only", false, "leave the inputs out of the output")
	cobra.CheckErr(cmd.MarkFlagDirname("output"))
	addFindingsFormat(cmd)
	return cmd
}
