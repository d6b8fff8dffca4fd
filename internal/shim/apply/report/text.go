package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
)

// WriteText writes the results and their counts. Unless verbose, it folds equal results, and only counts those that need no attention.
func (r *Report) WriteText(w io.Writer, paint text.Palette, verbose bool) error {
	var out strings.Builder
	var entries []*entry
	for _, result := range r.Results {
		if verbose || result.Action != Unchanged && result.Action != Ready {
			entries = append(entries, &entry{members: []Result{result}, lines: result.lines()})
		}
	}
	if !verbose {
		entries = fold(entries)
	}
	for _, e := range entries {
		e.writeTo(&out, paint)
	}
	if slices.ContainsFunc(entries, func(e *entry) bool { return len(e.members) > 1 }) {
		out.WriteString("--verbose lists each object\n")
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&out, "%s %s\n", paint.Caution("warning:"), finding.Printable(warning))
	}
	var counts []string
	summary := r.Summary()
	for _, action := range slices.Sorted(maps.Keys(summary)) {
		counts = append(counts, fmt.Sprintf("%d %s", summary[action], action))
	}
	if len(counts) > 0 && r.DryRun {
		counts[len(counts)-1] += " (dry run)"
	}
	if len(counts) > 0 {
		fmt.Fprintln(&out, paint.Strong(strings.Join(counts, ", ")))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// lines returns the message, which may be empty, and then a line for each conflict and change.
func (r Result) lines() []string {
	lines := []string{r.Message}
	for _, conflict := range r.Conflicts {
		line := fmt.Sprintf("%s is owned by %q", conflict.Field, conflict.Manager)
		if conflict.Live != nil || conflict.Desired != nil {
			line += fmt.Sprintf(": it is %s, and the stream has %s", abridged(conflict.Live), abridged(conflict.Desired))
		}
		lines = append(lines, line)
	}
	return append(lines, r.Changes...)
}

func abridged(value any) string {
	const mostBytes = 400
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	if out.Len() > mostBytes {
		return strings.ToValidUTF8(out.String()[:mostBytes], "") + "..."
	}
	return strings.TrimSpace(out.String())
}

func (e *entry) writeTo(out *strings.Builder, paint text.Palette) {
	action := e.members[0].Action
	word := fmt.Sprintf("%-9s", action)
	switch {
	case action.IsFailure():
		word = paint.Bad(word)
	case action.IsWrite():
		word = paint.Good(word)
	case action == Kept || action == Skipped:
		word = paint.Caution(word)
	}
	fmt.Fprintln(out, word, finding.Printable(strings.TrimSuffix(e.subject()+": "+e.lines[0], ": ")))
	for _, line := range e.lines[1:] {
		fmt.Fprintf(out, "  %s\n", finding.Printable(line))
	}
}
