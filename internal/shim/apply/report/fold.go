package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
)

// mostUnfolded is how many equal results still get a line each.
const mostUnfolded = 3

// entry is one result, or several that read the same.
type entry struct {
	members []Result
	lines   []string
}

// Name returns an object's ID, and the cluster that it was generated for, which a hashed name does not tell.
func Name(id object.ID, source string) string {
	if cluster, isForCluster := fleet.ParseCluster(source); isForCluster && cluster != id {
		return id.String() + " of " + cluster.String()
	}
	return id.String()
}

var hashSuffix = regexp.MustCompile(`-[a-z0-9]{20}\b`)

// family is the name that a cluster's object shares with its like in other clusters. It is empty for any other object.
func (r Result) family() string {
	if cluster, isForCluster := fleet.ParseCluster(r.Source); isForCluster {
		return replaceWord(hashSuffix.ReplaceAllLiteralString(r.Object.Name, "-*"), cluster.Name, "*")
	}
	return ""
}

func (e *entry) subject() string {
	first := e.members[0]
	if len(e.members) == 1 {
		return Name(first.Object, first.Source)
	}
	family, names := first.family(), make([]string, len(e.members))
	for i, member := range e.members {
		id := member.Object
		if family != "" {
			id, _ = fleet.ParseCluster(member.Source)
		}
		names[i] = strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")
	}
	if slices.Sort(names); family != "" {
		return fmt.Sprintf("%s %s of %d clusters (%s)", first.Object.Kind, family, len(names), finding.Enumerate(names))
	}
	return fmt.Sprintf("%d of kind %s (%s)", len(names), first.Object.Kind, finding.Enumerate(names))
}

// fold merges the entries that differ only in their own names. Each group takes the place of its first member.
func fold(singles []*entry) (folded []*entry) {
	general, keys, groups := generalise(singles), make([]string, len(singles)), map[string][]*entry{}
	for i, e := range singles {
		r := e.members[0]
		keys[i] = fmt.Sprintf("%q", append([]string{string(r.Action), r.Object.Group, r.Object.Kind, r.family()}, general[i]...))
		groups[keys[i]] = append(groups[keys[i]], e)
	}
	for i, e := range singles {
		if group := groups[keys[i]]; len(group) <= mostUnfolded {
			folded = append(folded, e)
		} else if group[0] == e {
			merged := &entry{lines: general[i]}
			for _, single := range group {
				merged.members = append(merged.members, single.members...)
			}
			folded = append(folded, merged)
		}
	}
	return folded
}

// generalise picks for each line the reading that the most entries share: only that shows whether "prod" is a cluster's name or just a word.
func generalise(singles []*entry) [][]string {
	readings, votes := make([][][]string, len(singles)), map[string]int{}
	for i, e := range singles {
		for _, line := range e.lines {
			all := e.members[0].readings(line)
			readings[i] = append(readings[i], all)
			for _, reading := range all {
				votes[reading]++
			}
		}
	}
	general := make([][]string, len(singles))
	for i, lines := range readings {
		for _, all := range lines {
			general[i] = append(general[i], slices.MaxFunc(all, func(a, b string) int { return votes[a] - votes[b] }))
		}
	}
	return general
}

// readings returns the line itself, and then with more and more of the object's own names replaced by placeholders.
func (r Result) readings(line string) []string {
	names := [][2]string{{r.Object.Name, "<name>"}, {r.Object.Namespace, "<namespace>"}}
	if cluster, isForCluster := fleet.ParseCluster(r.Source); isForCluster {
		names = [][2]string{names[0], {cluster.Name, "<cluster>"}, {cluster.Namespace, "<namespace>"}}
	}
	all := []string{line}
	for _, name := range names {
		line = replaceWord(line, name[0], name[1])
		all = append(all, line)
	}
	for _, reading := range all { // A message may name the cluster's workload.
		all = append(all, hashSuffix.ReplaceAllLiteralString(reading, "-*"))
	}
	var distinct []string
	for _, reading := range all {
		if !slices.Contains(distinct, reading) {
			distinct = append(distinct, reading)
		}
	}
	return distinct
}

// replaceWord replaces a word wherever no letter or digit adjoins it.
func replaceWord(text, word, placeholder string) string {
	isInWord := func(i int) bool {
		return i >= 0 && i < len(text) && ('a' <= text[i] && text[i] <= 'z' || 'A' <= text[i] && text[i] <= 'Z' || '0' <= text[i] && text[i] <= '9')
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		if word != "" && strings.HasPrefix(text[i:], word) && !isInWord(i-1) && !isInWord(i+len(word)) {
			out.WriteString(placeholder)
			i += len(word)
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}
