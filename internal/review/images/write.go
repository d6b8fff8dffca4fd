package images

import (
	"io"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

// Write writes the images as a JSON document, or else one a line.
func Write(w io.Writer, images []Image, format finding.Format) error {
	if format == finding.JSON {
		return finding.WriteJSON(w, map[string][]Image{"images": images})
	}
	var text strings.Builder
	for _, image := range images {
		text.WriteString(finding.Printable(image.Image) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
