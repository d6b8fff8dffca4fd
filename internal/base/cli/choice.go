package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/text"
)

// ChoiceVar adds a flag that takes one of a few words, with completion. The first is the default.
func ChoiceVar[T ~string](cmd *cobra.Command, target *T, name, shorthand, usage string, choices ...T) {
	c := &choice[T]{target: target}
	for _, word := range choices {
		c.words = append(c.words, string(word))
	}
	*target = choices[0]
	cmd.Flags().VarP(c, name, shorthand, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp)))
}

type choice[T ~string] struct {
	target *T
	words  []string
}

func (c *choice[T]) Type() string   { return strings.Join(c.words, "|") }
func (c *choice[T]) String() string { return string(*c.target) }

func (c *choice[T]) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New(text.OneOf(word, c.words))
	}
	*c.target = T(word)
	return nil
}
