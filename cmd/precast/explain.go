package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/review/explain"
	"precast.dev/precast/internal/review/field"
)

type explainFlags struct {
	explain.Query
	inputs renderFlags
	format string
	all    bool
}

func newExplain() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain PATH...",
		Short: "Tell where a value came from, and which patches reach which clusters",
		Long: `Tell which default, setting, input line or patch key set each field of an object, what that
overrode, and why a patch did not apply. Without a selector, give an overview.

Findings go to stderr. After an error, what can be explained still is, and the exit code is 1.`,
		Example: `  precast explain fleet/
  precast explain fleet/ --cluster fleet/prod
  precast explain fleet/ --cluster fleet/prod --field spec.template.metadata.labels
  precast explain fleet/ --object deployment/argo-rollouts --field 'spec.template.spec.containers[0].image'
  precast explain fleet/ --patches`,
		Args:    needsPaths,
		PreRunE: func(*cobra.Command, []string) error { return f.validate() },
		RunE: func(cmd *cobra.Command, paths []string) error {
			// Every target is rendered, since one that only Sveltos fills can be explained too.
			f.inputs.AllTargets = true
			return f.explain(cmd, f.inputs.run(cmd, paths))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Object, "object", "", "explain one object, as `KIND/[NS/]NAME`")
	flags.StringVar(&f.Cluster, "cluster", "", "explain the agents of one cluster, as `[KIND/]NS/NAME`")
	flags.StringVar(&f.Field, "field", "", "explain only the field `P` and those below it")
	flags.BoolVar(&f.Patches, "patches", false, "show which patches reach which clusters")
	flags.StringVar(&f.Target, "target", "", "look only in one managed cluster, as `KIND/NS/NAME`")
	flags.BoolVar(&f.all, "all", false, "list the default fields and the rows that text otherwise only counts")
	cli.ChoiceVar(cmd, &f.format, "format", "", "how to write the explanation", "text", "json")
	f.inputs.addInputFlags(cmd)
	return cmd
}

func (f *explainFlags) validate() error {
	switch {
	case f.Object != "" && f.Cluster != "":
		return cli.Usagef("give --object or --cluster, not both")
	case f.Field != "" && f.Patches:
		return cli.Usagef("give --field or --patches, not both")
	case f.Field != "" && f.Object == "" && f.Cluster == "":
		return cli.Usagef("--field needs --object or --cluster")
	}
	if _, err := field.Parse(f.Field); err != nil {
		return cli.Usagef("--field %w", err)
	}
	return (&renderFlags{Options: render.Options{Target: f.Target}}).validate()
}

func (f *explainFlags) explain(cmd *cobra.Command, result *render.Result) error {
	_ = finding.WriteText(cmd.ErrOrStderr(), result.Findings) // There is nowhere left to say that stderr failed.
	explanation, err := explain.Run(result, f.Query)
	if err != nil {
		return errors.New(finding.Printable(err.Error()))
	}
	out := cmd.OutOrStdout()
	if f.format == "json" {
		err = finding.WriteJSON(out, explanation)
	} else {
		err = explanation.WriteText(out, explain.TextOptions{Palette: cli.PaletteFor(out), All: f.all})
	}
	if err == nil && explanation.Incomplete {
		return fmt.Errorf("the render has %s, so the explanation may be incomplete", finding.Plural(result.Findings.Count(finding.Error), "error"))
	}
	return writeFailure(err)
}
