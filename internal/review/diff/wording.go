package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/review/rbacdiff"
)

// section is an entry in words, for text and Markdown alike. Only title and warning hold no text of the user's.
type section struct {
	title, warning string
	// summary is the change in a few words, if it can be put so. It is not repeated in details.
	summary string
	// details start with +, -, ~ or a space.
	details, members []string
	// counts divide the members by wave and by label.
	counts []string
}

// How much of a report is shown unless all is asked for.
const (
	maxSections = 25
	maxDetails  = 12
	maxMembers  = 3
	maxGroups   = 23
)

// groupsPerLine keeps a line of the longest label values within maxLineBytes.
const groupsPerLine = 6

func (r *Report) headline() string {
	if !r.Different() {
		return "No difference."
	}
	s := r.Summary
	text := fmt.Sprintf("%d created, %d updated in place, %d restarted, %d replaced, %d pruned", s.Created, s.Updated, s.Restarted, s.Replaced, s.Pruned)
	if s.Kept > 0 {
		text += fmt.Sprintf(", %d left in place", s.Kept)
	}
	return text + "."
}

// overview is what follows the headline.
func (r *Report) overview() string {
	agents, others := r.Summary.UntouchedAgents, r.Summary.Untouched-r.Summary.UntouchedAgents
	text := finding.Plural(others, "object") + " untouched."
	if agents > 0 || slices.ContainsFunc(r.Entries, func(e Entry) bool { return e.Agents }) {
		text = finding.Plural(agents, "agent") + " and " + finding.Plural(others, "other object") + " untouched."
	}
	if subjects := r.occurrences(RBAC); subjects > 0 {
		text += " Rights change for " + finding.Plural(subjects, "subject") + "."
	}
	return text
}

// Verdict says why the gate failed, or is empty.
func (r *Report) Verdict() string {
	if len(r.FailedOn) == 0 {
		return ""
	}
	var failures []string
	for _, f := range r.FailedOn {
		failures = append(failures, f.String())
	}
	return "failed on " + strings.Join(failures, ", ")
}

func (r *Report) remarks() []string {
	if r.Overrides == (OverrideChurn{}) {
		return r.Notes
	}
	return append([]string{fmt.Sprintf("Overrides, not counted above: %s.", r.Overrides)}, r.Notes...)
}

func (c OverrideChurn) String() string {
	return fmt.Sprintf("%s created, %d pruned, %s annotated anew", finding.Plural(c.Created, "ConfigMap"), c.Pruned, finding.Plural(c.Repointed, "cluster"))
}

var verbs = map[Consequence][2]string{
	Create:  {"is created", "are created"},
	Update:  {"is updated in place", "are updated in place"},
	Restart: {"restarts", "restart"},
	Replace: {"is replaced", "are replaced"},
	Prune:   {"is pruned", "are pruned"},
	Keep:    {"is left in place", "are left in place"},
}

var plainKind = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,62}$`)

func (e Entry) title() string {
	return e.subject() + " " + verbs[e.Consequence][min(len(e.Members)-1, 1)] + e.builder()
}

func (e Entry) subject() string {
	noun, many := e.Kind, min(len(e.Members)-1, 1)
	if e.Agents {
		noun = "agent"
	} else if !plainKind.MatchString(noun) || many == 1 && strings.ContainsAny(noun[len(noun)-1:], "sy") {
		noun = strings.TrimSpace(plainKind.FindString(noun) + " object")
	}
	return finding.Plural(len(e.Members), noun)
}

func (e Entry) builder() string {
	if !e.Predicted {
		return ""
	}
	return " (built by " + e.operator + ")"
}

func (e Entry) counts(all bool) (lines []string) {
	var waves, groups []string
	for _, w := range e.Waves {
		waves = append(waves, fmt.Sprint(w.Count, " ", w.place()))
	}
	for _, g := range e.Groups {
		value := "(none)"
		if g.Value != nil {
			value = cmp.Or(*g.Value, `""`)
		}
		groups = append(groups, fmt.Sprint(value, " ", g.Count))
	}
	if waves != nil {
		lines = append(lines, "by wave: "+strings.Join(waves, ", "))
	}
	for some := range slices.Chunk(shortened(groups, all, maxGroups, "and %d more"), groupsPerLine) {
		lines = append(lines, "by "+e.groupBy+": "+strings.Join(some, ", "))
	}
	return lines
}

func (e Entry) section(all bool) section {
	s := section{title: e.title(), warning: e.Warning, counts: e.counts(all)}
	changes := e.Changes
	if i := slices.IndexFunc(changes, Change.isImage); i >= 0 && !slices.ContainsFunc(changes[i+1:], Change.isImage) {
		s.summary = "image " + strings.Join(slices.DeleteFunc([]string{unquoted(changes[i].Old), unquoted(changes[i].New)},
			func(s string) bool { return s == "" }), " -> ")
		changes = slices.Delete(slices.Clone(changes), i, i+1)
	}
	for _, c := range changes {
		s.details = append(s.details, c.lines()...)
	}
	for _, m := range e.Members {
		s.members = append(s.members, m.String())
	}
	s.details = shortened(s.details, all, maxDetails, "  and %d more lines")
	s.members = shortened(s.members, all, maxMembers, "and %d more")
	return s
}

func (e RightsEntry) section(all bool) section {
	s := section{summary: e.Subject, title: fmt.Sprintf("%s gained, %d lost", finding.Plural(len(e.Gained), "right"), len(e.Lost))}
	list := func(sign string, held []rbacdiff.Right) []string {
		var lines []string
		for _, right := range held {
			lines = append(lines, sign+right.String())
		}
		return shortened(lines, all, maxDetails, sign+"and %d more")
	}
	s.details = append(list("+ ", e.Gained), list("- ", e.Lost)...)
	for _, target := range e.Targets {
		s.members = append(s.members, "in "+cmp.Or(target, "the management cluster"))
	}
	s.members = shortened(s.members, all, maxMembers, "and %d more")
	return s
}

// shortened replaces the lines past most with their count, unless all is set or that would save nothing.
func shortened(lines []string, all bool, most int, rest string) []string {
	if all || len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf(rest, len(lines)-most))
}

// String names an agent by its cluster, and any other object by its own name.
func (m Member) String() string {
	switch {
	case m.OldName != "":
		return fmt.Sprintf("%s of %s (%s -> %s)", m.Agent, m.Cluster, m.OldName, m.Name)
	case m.Agent != "" && m.Target == "":
		return m.Agent + " of " + m.Cluster
	case m.Agent != "":
		return m.Agent + " in " + m.Target
	case m.Target != "":
		return m.ID.String() + " in " + m.Target
	}
	return m.ID.String()
}

func (c Change) isImage() bool {
	return isWithin(c.Path, containersPath) && strings.HasSuffix(c.Path, "].image") && unquoted(c.Old)+unquoted(c.New) != ""
}

func (c Change) lines() []string {
	before, after := unquoted(c.Old), unquoted(c.New)
	isText := (len(c.Old) == 0 || before != "") && (len(c.New) == 0 || after != "")
	sign, value := "~ ", string(c.Old)+" -> "+string(c.New)
	if len(c.Old) == 0 {
		sign, value = "+ ", string(c.New)
	} else if len(c.New) == 0 {
		sign, value = "- ", string(c.Old)
	}
	if isText && strings.Contains(strings.TrimSpace(before)+strings.TrimSpace(after), "\n") && before != after {
		return append([]string{sign + c.Path + ":"}, changedLines(before, after)...)
	}
	return []string{sign + c.Path + ": " + value}
}

// changedLines compares text of several lines, such as a patch in a ConfigMap.
func changedLines(before, after string) []string {
	const headerLines = 4
	unified := strings.Split(strings.TrimSuffix(string(linediff.Diff("", []byte(before), "", []byte(after))), "\n"), "\n")
	var lines []string
	for _, l := range unified[headerLines:] {
		switch {
		case strings.HasPrefix(l, "@@"):
			lines = append(lines, "    ...")
		case strings.HasPrefix(l, `\`):
			lines = append(lines, "    (no final line break)")
		default:
			lines = append(lines, l[:1]+"   "+l[1:])
		}
	}
	return lines
}

// unquoted returns a JSON string's content, and "" for any other value.
func unquoted(value json.RawMessage) string {
	var s string
	_ = json.Unmarshal(value, &s) // Any other value leaves it empty.
	return s
}
