// Command stamped stands in for both commands, since it compiles in a moment for any platform.
package main

import (
	"os"

	"precast.dev/precast/internal/base/version"
)

func main() { _, _ = os.Stdout.WriteString(version.String()) }
