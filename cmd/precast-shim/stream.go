package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/policy"
)

// streamFlags are those of every command that takes rendered output to a cluster.
type streamFlags struct {
	connection
	paths   []string
	format  string
	verbose bool
}

func (f *streamFlags) addTo(cmd *cobra.Command) {
	f.connection = addConnection(cmd)
	cmd.Args = cobra.NoArgs
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "rendered output: a `FILE`, a folder, or - for stdin")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "also list the objects that need no attention")
	cli.ChoiceVar(cmd, &f.format, "output", "o", "the report's format", "text", "json")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
}

// print writes the report, which may be nil, and returns the command's error.
func (f *streamFlags) print(cmd *cobra.Command, report *apply.Report, runErr error) error {
	if report == nil {
		report = new(apply.Report)
	}
	if runErr != nil {
		report.Error = runErr.Error()
	}
	var err error
	if f.format == "json" {
		err = report.WriteJSON(cmd.OutOrStdout())
	} else {
		err = report.WriteText(cmd.OutOrStdout(), cli.PaletteFor(cmd.OutOrStdout()), f.verbose)
	}
	switch {
	case runErr != nil:
		return runErr
	case err != nil:
		return fmt.Errorf("writing the report: %w", err)
	case report.Failed():
		return cli.ErrReported
	}
	return nil
}

// verb is what a command does with its stream, such as apply.Apply.
type verb func(context.Context, *kube.Client, *apply.Stream, apply.Options) (*apply.Report, error)

func (f *streamFlags) run(cmd *cobra.Command, do verb, opts apply.Options) (*apply.Report, error) {
	namespace, _, _ := f.ToRawKubeConfigLoader().Namespace() // client reports a bad kubeconfig.
	stream, err := apply.Read(f.paths, cmd.InOrStdin(), namespace)
	if err != nil {
		return nil, err
	}
	client, err := f.client()
	if err != nil {
		return nil, err
	}
	if cli.IsTerminal(cmd.ErrOrStderr()) {
		var shown time.Time
		opts.Progress = func(phase string, done, total int) {
			if done == total || time.Since(shown) > 100*time.Millisecond {
				shown = time.Now()
				cmd.PrintErrf("\r\x1b[K%s %d/%d", phase, done, total)
			}
		}
		defer cmd.PrintErr("\r\x1b[K")
	}
	opts.Policies = policy.All
	return do(cmd.Context(), client, stream, opts)
}

func (f *streamFlags) runAndPrint(do verb, opts *apply.Options) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		report, err := f.run(cmd, do, *opts)
		return f.print(cmd, report, err)
	}
}
