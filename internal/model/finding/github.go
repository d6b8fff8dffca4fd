package finding

import (
	"fmt"
	"io"
	"strings"
)

// GitHub's workflow commands end at a line break, and their properties at a comma or a colon.
var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace

	annotationCommands = map[Severity]string{Error: "error", Warning: "warning", Info: "notice"}
)

func (r Report) writeAnnotations(w io.Writer) error {
	var text strings.Builder
	for i, f := range r.Findings {
		fmt.Fprintf(&text, "::%s ", annotationCommands[f.Severity])
		if file := r.fileOf(f); file != "" {
			fmt.Fprintf(&text, "file=%s,", escapeProperty(file))
			if f.Line > 0 {
				fmt.Fprintf(&text, "line=%d,", f.Line)
			}
		}
		fmt.Fprintf(&text, "title=%s::%s\n", escapeProperty(string(f.Code)), escapeMessage(f.described(r.Details[i])))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
