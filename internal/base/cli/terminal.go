package cli

import (
	"os"

	"golang.org/x/term"

	"precast.dev/precast/internal/base/text"
)

// IsTerminal reports whether a command's stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// PaletteFor returns a palette that paints only on a terminal, and not under NO_COLOR.
func PaletteFor(stream any) text.Palette {
	return text.Palette(IsTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}
