package rpp

import (
	"fmt"
	"io"
	"text/tabwriter"

	"precast.dev/precast/internal/base/text"
)

// WriteText writes a table of the candidates, and then the reads that gave none.
func (r *Report) WriteText(w io.Writer, palette text.Palette) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(r.Candidates) > 0 {
		fmt.Fprintln(table, "SOURCE\tENDPOINT\tTRUST\tOUTCOME")
	}
	for _, c := range r.Candidates {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", c.Source, c.Endpoint, c.Trust, c.outcomeText(palette))
	}
	for _, gap := range r.Gaps {
		fmt.Fprintln(table, palette.Faint("skipped "+GapError(gap).Error()))
	}
	return table.Flush()
}

func (c Candidate) outcomeText(palette text.Palette) string {
	text := string(c.Outcome)
	switch c.Outcome {
	case Chosen:
		text = palette.Good(text)
	case Silent:
		text = palette.Caution(text)
	case Failed:
		text = palette.Bad(text)
	}
	if c.Reason != "" {
		text += ": " + c.Reason
	}
	return text
}
