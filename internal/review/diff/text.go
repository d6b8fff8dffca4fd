package diff

import (
	"fmt"
	"io"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
)

// WriteText writes the report for a terminal. Unless all is set, it counts what would make it long.
func (r *Report) WriteText(w io.Writer, paint text.Palette, all bool) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", paint.Strong(r.headline()), r.overview())
	writeSections(&out, r.Entries, paint, all)
	writeSections(&out, r.Rights, paint, all)
	if remarks := r.remarks(); len(remarks) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(remarks, "\n"))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

type hasSection interface{ section(all bool) section }

func writeSections[E hasSection](out *strings.Builder, entries []E, paint text.Palette, all bool) {
	for i, entry := range entries {
		if i == maxSections && !all {
			fmt.Fprintf(out, "\nEntries not shown: %d. Pass --all to see them.\n", len(entries)-i)
			return
		}
		entry.section(all).writeText(out, paint)
	}
}

func (s section) writeText(out *strings.Builder, paint text.Palette) {
	out.WriteString("\n" + paint.Strong(s.title))
	if s.summary != "" {
		out.WriteString(": " + finding.Printable(s.summary))
	}
	out.WriteString("\n")
	if s.warning != "" {
		fmt.Fprintf(out, "  %s\n", paint.Caution("! "+s.warning))
	}
	for _, detail := range s.details {
		fmt.Fprintf(out, "  %s\n", painted(finding.Printable(detail), paint))
	}
	for _, count := range s.counts {
		fmt.Fprintf(out, "  %s\n", finding.Printable(count))
	}
	for _, member := range s.members {
		fmt.Fprintf(out, "  %s\n", paint.Faint(finding.Printable(member)))
	}
}

func painted(detail string, paint text.Palette) string {
	switch detail[0] {
	case '+':
		return paint.Good(detail)
	case '-':
		return paint.Bad(detail)
	case '~':
		return paint.Caution(detail)
	}
	return detail
}
