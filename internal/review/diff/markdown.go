package diff

import (
	"fmt"
	"io"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

const (
	// markdownBytes leaves room, within GitHub's 65,536 characters, for what a workflow adds to a comment.
	markdownBytes = 60_000
	maxLineBytes  = 500
)

// WriteMarkdown writes the report for a pull request. The summary and the remarks are always whole;
// entries follow while they fit. Users' text appears only inside code blocks.
func (r *Report) WriteMarkdown(w io.Writer, all bool) error {
	head := fmt.Sprintf("### %s\n\n%s\n", strings.TrimSuffix(r.headline(), "."), r.overview())
	if verdict := r.Verdict(); verdict != "" {
		head += "\n**The check " + verdict + ".**\n"
	}
	var tail string
	if remarks := r.remarks(); len(remarks) > 0 {
		tail = "\n" + strings.Join(remarks, "\n\n") + "\n"
	}
	room := markdownBytes - len(head) - len(tail)
	rights := markdownSections(r.Rights, room/3, all) // First, so that no number of entries crowds them out.
	_, err := io.WriteString(w, head+markdownSections(r.Entries, room-len(rights), all)+rights+tail)
	return err
}

func markdownSections[E hasSection](entries []E, room int, all bool) string {
	const rest = "\nEntries not shown: %d. Run `precast diff --all` to see them.\n"
	room -= 2 * len(rest)
	var out strings.Builder
	for i, entry := range entries {
		block := entry.section(all).markdown()
		if all && out.Len()+len(block) > room {
			block = entry.section(false).markdown()
		}
		if out.Len()+len(block) > room {
			fmt.Fprintf(&out, rest, len(entries)-i)
			break
		}
		out.WriteString(block)
	}
	return out.String()
}

func (s section) markdown() string {
	var code strings.Builder
	write := func(prefix string, lines ...string) {
		for _, l := range lines {
			code.WriteString(prefix + clipped(finding.Printable(l)) + "\n")
		}
	}
	if s.summary != "" {
		write("  ", s.summary)
	}
	write("", s.details...)
	write("# ", s.members...)

	fence := "```"
	for strings.Contains(code.String(), fence) {
		fence += "`"
	}
	text := "\n**" + s.title + "**\n\n"
	if s.warning != "" {
		text += "> " + s.warning + "\n\n"
	}
	return text + fence + "diff\n" + code.String() + fence + "\n"
}

func clipped(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	return strings.ToValidUTF8(line[:maxLineBytes], "") + " (cut)"
}
