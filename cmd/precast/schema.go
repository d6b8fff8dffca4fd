package main

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/schemas"
)

const anyInputSchema = "precast.json"

func newSchema() *cobra.Command {
	kinds := schemaKinds()
	return &cobra.Command{
		Use:   "schema [KIND]",
		Short: "Print a JSON Schema of the inputs, for editors",
		Long: `Print the JSON Schema of one kind. Without KIND, print one for any input file:
it chooses by each document's kind, and accepts all other kinds.

Kinds: ` + strings.Join(kinds, ", ") + ".",
		Example: `  precast schema > .precast.schema.json
  precast schema RenderConfig`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: kinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			file := anyInputSchema
			if len(args) == 1 {
				i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, args[0]) })
				if i < 0 {
					return cli.Usagef("there is no schema for %q; %s", args[0], text.OneOf(args[0], kinds))
				}
				file = kinds[i] + ".json"
			}
			text, err := fs.ReadFile(schemas.JSONSchemas(), file)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return writeFailure(err)
		},
	}
}

func schemaKinds() []string {
	files, _ := fs.Glob(schemas.JSONSchemas(), "*.json") // Only a bad pattern is an error.
	var kinds []string
	for _, file := range files {
		if file != anyInputSchema {
			kinds = append(kinds, strings.TrimSuffix(file, ".json"))
		}
	}
	return kinds
}
