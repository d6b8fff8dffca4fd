package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/install"
)

type d8Flags struct {
	*rppFlags
	path string
}

func newRPPCLI(flags *rppFlags) *cobra.Command {
	f := &d8Flags{rppFlags: flags}
	cmd := &cobra.Command{
		Use:   "cli",
		Short: "Install and switch versions of the d8 binary",
		Long: `Install and switch versions of the d8 binary. precast-shim itself is never replaced.

Versions are stored in ~/.deckhouse-cli/cli. The first switch keeps the d8 on PATH as d8.old, and puts a link to the store in its place.`,
		Example: `  precast-shim rpp cli update
  precast-shim rpp cli update --d8-path ~/.local/bin/d8`,
	}
	cmd.PersistentFlags().StringVar(&f.path, "d8-path", "", "the d8 `FILE` to replace or create (default the d8 on PATH)")
	cmd.AddCommand(newD8Update(f), newD8Use(f), newD8Versions(f))
	return cmd
}

func (f *d8Flags) open(cmd *cobra.Command) (*install.CLI, error) {
	if f.path != "" {
		return install.OpenCLI(f.source(cmd), f.path)
	}
	found, err := exec.LookPath("d8")
	if errors.Is(err, exec.ErrDot) {
		return nil, fmt.Errorf("PATH finds %s only from this folder: name the d8 to manage with --d8-path", found)
	}
	return install.OpenCLI(f.source(cmd), found)
}

func (f *d8Flags) switchTo(cmd *cobra.Command, choice install.Choice) error {
	d8, err := f.open(cmd)
	if err != nil {
		return err
	}
	change, err := d8.Switch(cmd.Context(), choice)
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), change)
	}
	return err
}

func newD8Update(f *d8Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Switch d8 to the newest stable version of its major",
		Example: `  precast-shim rpp cli update
  precast-shim rpp cli update --use-major 1`,
		Args: cobra.NoArgs,
	}
	choice := addChoice(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.switchTo(cmd, *choice) }
	return cmd
}

func newD8Use(f *d8Flags) *cobra.Command {
	return &cobra.Command{
		Use:     "use VERSION",
		Short:   "Switch d8 to one version; a stored one needs no cluster",
		Example: "  precast-shim rpp cli use v0.13.1",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			version, err := install.ParseVersion(args[0])
			if err != nil {
				return cli.Usagef("%w", err)
			}
			return f.switchTo(cmd, install.Choice{Version: version})
		},
	}
}

func newD8Versions(f *d8Flags) *cobra.Command {
	return &cobra.Command{
		Use:     "versions",
		Short:   "List d8's published and stored versions, newest first",
		Example: "  precast-shim rpp cli versions",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d8, err := f.open(cmd)
			if err != nil {
				return err
			}
			versions, err := d8.Versions(cmd.Context()) // If the proxy is unreachable, still list the stored versions, which `use` accepts.
			return cmp.Or(err, writeVersions(cmd.OutOrStdout(), versions, d8.Active(cmd.Context()), d8.Stored()))
		},
	}
}

func (f *rppFlags) source(cmd *cobra.Command) *install.Source {
	return &install.Source{
		Connect:  func() (*rpp.Client, error) { return f.connect(cmd) },
		Log:      cmd.ErrOrStderr(),
		Terminal: cli.IsTerminal(cmd.ErrOrStderr()),
	}
}

func addChoice(cmd *cobra.Command) *install.Choice {
	var choice install.Choice
	cmd.Flags().Func("version", "exactly this `VERSION`, which may be older or a pre-release", func(text string) (err error) {
		choice.Version, err = install.ParseVersion(text)
		return err
	})
	cmd.Flags().Func("use-major", "the newest stable version of major `N`", func(text string) error {
		major, err := strconv.ParseUint(strings.TrimPrefix(text, "v"), 10, 64)
		if err != nil {
			return errors.New("use a number such as 2")
		}
		choice.Major = &major
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("version", "use-major")
	return &choice
}

func writeVersions(w io.Writer, versions []install.Version, current install.Version, stored []install.Version) error {
	if len(versions) == 0 {
		return install.ErrNoVersion
	}
	for _, version := range versions {
		note := ""
		if version.Is(current) {
			note = " (current)"
		} else if slices.ContainsFunc(stored, version.Is) {
			note = " (stored)"
		}
		if _, err := fmt.Fprintf(w, "%s%s\n", version, note); err != nil {
			return err
		}
	}
	return nil
}
