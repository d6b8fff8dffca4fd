package diff

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
)

const (
	// markdownBytes leaves room, within GitHub's 65,536 characters, for what a workflow adds to a comment.
	markdownBytes = 60_000
	maxLineBytes  = 500
)

// WriteMarkdown writes the report for a pull request. The summary and the remarks are always whole. Warnings, rights and
// entries follow while they fit, and the lists of clusters get the room that is left. Users' text appears only inside code blocks.
func (r *Report) WriteMarkdown(w io.Writer, all bool) error {
	head := r.markdownWarnings() + fmt.Sprintf("### %s\n\n%s\n", strings.TrimSuffix(r.headline(), "."), r.overview())
	if verdict := r.Verdict(); verdict != "" {
		head += "\n**The check " + verdict + ".**\n"
	}
	var tail string
	if remarks := r.remarks(); len(remarks) > 0 {
		tail = "\n" + strings.Join(remarks, "\n\n") + "\n"
	}
	room := markdownBytes - len(head) - len(tail)
	rights := markdownSections(r.Rights, room/3, all) // First, so that no number of entries crowds them out.
	blocks := append(markdownSections(r.Entries, room-size(rights), all), rights...)
	addLists(blocks, room-size(blocks))
	_, err := io.WriteString(w, head+joined(blocks)+tail)
	return err
}

func (r *Report) markdownWarnings() string {
	if len(r.Warnings) == 0 {
		return ""
	}
	title := "### This change brings " + finding.Plural(len(r.Warnings), "warning") + "\n"
	if r.oldIsRendered {
		title = "### The new side has " + finding.Plural(len(r.Warnings), "warning") + "\n"
	}
	return title + joined(markdownSections(r.Warnings, markdownBytes/4, false)) + "\n"
}

// block is a section in Markdown, and the members that it does not name.
type block struct {
	text    string
	members []string
}

func size(blocks []block) int { return len(joined(blocks)) }

func joined(blocks []block) string {
	var out strings.Builder
	for _, b := range blocks {
		out.WriteString(b.text)
	}
	return out.String()
}

func markdownSections[E hasSection](entries []E, room int, all bool) (blocks []block) {
	const rest = "\nEntries not shown: %d. Run `precast diff --all` to see them.\n"
	room -= 2 * len(rest)
	for i, entry := range entries {
		whole, short := entry.section(true), entry.section(false)
		b := block{text: short.markdown()}
		if len(whole.members) > len(short.members) {
			b.members = whole.members
		}
		if whole.members = short.members; all && len(whole.markdown()) <= room {
			b.text = whole.markdown()
		}
		if room -= len(b.text); room < 0 {
			return append(blocks, block{text: fmt.Sprintf(rest, len(entries)-i)})
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// addLists shares the room among the blocks, the shortest list first, so that what it leaves goes to the longer ones.
func addLists(blocks []block, room int) {
	var long []*block
	for i := range blocks {
		if blocks[i].members != nil {
			long = append(long, &blocks[i])
		}
	}
	slices.SortStableFunc(long, func(a, b *block) int { return len(a.members) - len(b.members) })
	for i, b := range long {
		list := listWithin(b.members, room/(len(long)-i))
		b.text, room = b.text+list, room-len(list)
	}
}

// listWithin names each member on a line, or else many on a line, or else as many as fit.
func listWithin(members []string, room int) string {
	details := func(count int, lines []string) string {
		summary := fmt.Sprintf("All %d", count)
		if count < len(members) {
			summary = fmt.Sprintf("The first %d of %d; the text report with --all lists the rest", count, len(members))
		}
		return "\n<details><summary>" + summary + "</summary>\n\n" + codeBlock("text", lines) + "\n</details>\n"
	}
	if text := details(len(members), members); len(text) <= room {
		return text
	}
	for count := len(members); count > maxMembers; {
		text := details(count, packed(members[:count]))
		if len(text) <= room {
			return text
		}
		count = min(count-1, count*room/len(text))
	}
	return ""
}

// packed writes once what members share up to their last slash, as in "Cluster/fleet/: a b c".
func packed(members []string) (lines []string) {
	lineOf := map[string]int{}
	for _, member := range members {
		prefix, name := path.Split(member)
		if i, isKnown := lineOf[prefix]; isKnown && len(lines[i])+len(name) < maxLineBytes {
			lines[i] += " " + name
		} else {
			lineOf[prefix], lines = len(lines), append(lines, prefix+": "+name)
		}
	}
	return lines
}

func (s section) markdown() string {
	var code []string
	if s.summary != "" {
		code = append(code, "  "+s.summary)
	}
	code = append(code, s.details...)
	for _, line := range slices.Concat(s.counts, s.members) {
		code = append(code, "# "+line)
	}
	text := "\n**" + s.title + "**\n\n"
	if s.warning != "" {
		text += "> " + s.warning + "\n\n"
	}
	return text + codeBlock("diff", code)
}

func codeBlock(language string, lines []string) string {
	var code strings.Builder
	for _, line := range lines {
		code.WriteString(clipped(finding.Printable(line)) + "\n")
	}
	fence := "```"
	for strings.Contains(code.String(), fence) {
		fence += "`"
	}
	return fence + language + "\n" + code.String() + fence + "\n"
}

func clipped(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	return strings.ToValidUTF8(line[:maxLineBytes], "") + " (cut)"
}
