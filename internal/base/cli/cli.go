// Package cli holds what both programs' commands share: exit codes and the terminal.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// ErrReported ends a command with exit code 1 once it has said why itself.
var ErrReported = errors.New("reported")

// exitTwoError is wrong usage, or a comparison that could not run.
type exitTwoError struct {
	error
	isUsage bool
}

func (e exitTwoError) Unwrap() error { return e.error }

// Usagef returns the error for a command line that makes no sense.
func Usagef(format string, args ...any) error {
	return exitTwoError{error: fmt.Errorf(format, args...), isUsage: true}
}

// CouldNotCompare gives an error exit code 2, for a command whose 1 means "different".
func CouldNotCompare(err error) error { return exitTwoError{error: err} }

// Execute runs the command line and returns the exit code.
func Execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	started := false
	noteStart(root, &started)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !started {
		err = exitTwoError{error: err, isUsage: true} // cobra refused the flags or arguments.
	}
	if !errors.Is(err, ErrReported) {
		root.PrintErrf("%s: %v\n", root.Name(), err)
	}
	failure, isTwo := errors.AsType[exitTwoError](err)
	if !isTwo {
		return 1
	}
	if failure.isUsage {
		root.PrintErrf("Run '%s --help' for usage.\n", command.CommandPath())
	}
	return 2
}

// noteStart also makes a mere group of commands refuse a word that is none of them, where cobra would exit 0.
func noteStart(command *cobra.Command, started *bool) {
	run := command.RunE
	if run == nil && command.Run == nil {
		command.Args, run = cobra.ArbitraryArgs, needsSubcommand
	}
	if run != nil {
		command.RunE = func(c *cobra.Command, args []string) error {
			*started = true
			return run(c, args)
		}
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}

func needsSubcommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return Usagef("%s needs a command", command.CommandPath())
	}
	return UnknownCommand(command, args[0])
}

// UnknownCommand returns the error for a word that names no subcommand.
func UnknownCommand(parent *cobra.Command, word string) error {
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(word); len(near) > 0 {
		return Usagef("unknown command %q; did you mean %s?", word, near[0])
	}
	return Usagef("unknown command %q", word)
}
