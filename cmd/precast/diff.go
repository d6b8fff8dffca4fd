package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/diff"
	"precast.dev/precast/internal/review/field"
)

// diffInputBytes is above render's limit, since output is many times the size of its inputs.
const diffInputBytes = 2 << 30

type diffFlags struct {
	renderFlags
	ref, format      string
	failOn, ignore   []string
	groupBy          string
	ignored          []field.Path
	oldForm, newForm diff.Form
	all              bool
}

func newDiff() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff {OLD NEW | --git REF PATH...}",
		Short: "Show what a change does to the fleet",
		Long: `Show which objects a change creates, updates in place, restarts, replaces and prunes, and who gains or loses rights.

Each side is a file, a folder or stdin (-), and holds inputs or rendered output.
Identical changes fold into one entry. Secret values are masked.

Exit codes: 0 no difference; 1 different; 2 could not compare. With --fail-on, only those consequences give 1.`,
		Example: `  precast diff --git origin/main fleet/
  precast diff rendered/ fleet/ --group-by env --ignore spec.replicas
  precast diff --git origin/main fleet/ --fail-on replace,prune,rbac --format markdown`,
		Args: f.checkArgs,
		RunE: f.compare,
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	f.limit.bytes = diffInputBytes
	flags.Lookup("max-input").DefValue = f.limit.String()
	flags.Lookup("target").Usage = "compare only the managed cluster `KIND/NS/NAME` (default: every target)"
	flags.Lookup("shard").Usage = "compare only share `I/N` of the clusters, counted from 0"
	flags.Lookup("strict").Usage = "refuse a new side that has warnings"
	flags.BoolVar(&f.GeneratedOnly, "generated-only", false, "leave the inputs out of the comparison")
	flags.StringVar(&f.ref, "git", "", "take the old side from the paths as they are at the Git `REF`")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "exit 1 only on these `CONSEQUENCES`: create, update, restart, replace, prune, rbac")
	flags.StringArrayVar(&f.ignore, "ignore", nil, "leave this `FIELD` out of the report and the exit code, as in spec.replicas; may be repeated")
	flags.StringVar(&f.groupBy, "group-by", "", "count each change by this `LABEL` of the clusters")
	flags.BoolVar(&f.all, "all", false, "list every entry, field and object")
	cli.ChoiceVar(cmd, &f.format, "format", "", "how to write the report", "text", "json", "markdown")
	cli.ChoiceVar(cmd, &f.oldForm, "old-is", "", "what the old side holds", diff.Auto, diff.Inputs, diff.Rendered)
	cli.ChoiceVar(cmd, &f.newForm, "new-is", "", "what the new side holds", diff.Auto, diff.Inputs, diff.Rendered)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(diff.Consequences, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (f *diffFlags) checkArgs(cmd *cobra.Command, args []string) error {
	switch given := cmd.Flags().Changed; {
	case given("git") && (f.ref == "" || len(args) == 0 || slices.Contains(args, "-")):
		return cli.Usagef("--git takes a ref, and then files or folders")
	case !given("git") && len(args) != 2:
		return cli.Usagef("name the old side and the new one, or use --git REF PATH")
	case len(args) == 2 && args[0] == "-" && args[1] == "-":
		return cli.Usagef("only one side can be stdin")
	case given("fail-on") && len(f.failOn) == 0:
		return cli.Usagef("--fail-on names no consequence")
	}
	for _, word := range f.failOn {
		if !slices.Contains(diff.Consequences, word) {
			return cli.Usagef("--fail-on %q: %s", word, text.OneOf(word, diff.Consequences))
		}
	}
	if cmd.Flags().Changed("group-by") && len(validation.IsQualifiedName(f.groupBy)) > 0 {
		return cli.Usagef("--group-by %q is not the key of a label; write one such as env or example.com/tier", f.groupBy)
	}
	return f.readIgnored()
}

func (f *diffFlags) readIgnored() error {
	for _, written := range f.ignore {
		path, err := field.Parse(written)
		if err != nil {
			return cli.Usagef("--ignore %w", err)
		}
		if len(path.Steps) == 0 || len(path.Steps) == 1 && written != strings.ToLower(written[:1])+written[1:] {
			return cli.Usagef("--ignore %q is not a field; write one from the top of the object, such as spec.replicas", written)
		}
		f.ignored = append(f.ignored, path)
	}
	return nil
}

func (f *diffFlags) sides(cmd *cobra.Command, args []string) (before, after diff.Source, err error) {
	if f.ref == "" {
		return diff.Paths(args[:1], cmd.InOrStdin(), f.oldForm), diff.Paths(args[1:], cmd.InOrStdin(), f.newForm), nil
	}
	before, err = diff.Git(f.ref, args, f.oldForm)
	return before, diff.Paths(args, nil, f.newForm), err
}

func (f *diffFlags) compare(cmd *cobra.Command, args []string) error {
	before, after, err := f.sides(cmd, args)
	if err != nil {
		return cli.CouldNotCompare(err)
	}
	result, findings, err := diff.Compare(before, after, diff.Options{Options: f.loadOptions(), Ignore: f.ignored, GroupBy: f.groupBy})
	// Notes are about what a render writes, and diff writes nothing.
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Info })
	_ = report(cmd, findings) // The error of Compare says which side is at fault.
	if err != nil {
		return cli.CouldNotCompare(fmt.Errorf("%w; nothing was compared", err))
	}
	result.Gate(f.failOn)
	if err := f.write(cmd, result); err != nil {
		return cli.CouldNotCompare(writeFailure(err))
	}
	return f.verdict(result)
}

func (f *diffFlags) write(cmd *cobra.Command, result *diff.Report) error {
	out := cmd.OutOrStdout()
	switch f.format {
	case "json":
		return finding.WriteJSON(out, result)
	case "markdown":
		return result.WriteMarkdown(out, f.all)
	}
	return result.WriteText(out, cli.PaletteFor(out), f.all)
}

func (f *diffFlags) verdict(result *diff.Report) error {
	switch {
	case result.Verdict() != "":
		return errors.New(result.Verdict())
	case !result.Different():
		return nil
	case len(f.failOn) == 0:
		return cli.ErrReported
	case result.AgentsUnknown:
		return cli.CouldNotCompare(errors.New("--fail-on cannot pass a change whose effect on the agents is unknown; compare the inputs"))
	}
	return nil
}
