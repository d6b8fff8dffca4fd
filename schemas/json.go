package schemas

import (
	"embed"
	"io/fs"
)

//go:embed json/*.json
var generated embed.FS

// JSONSchemas returns the JSON Schemas of the input kinds: KIND.json for each, and precast.json for any input file.
func JSONSchemas() fs.FS {
	folder, _ := fs.Sub(generated, "json") // It fails only for an invalid name.
	return folder
}
