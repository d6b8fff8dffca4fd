package input

import (
	"path"
	"strings"
)

const anyFolders = "**"

// pattern is one line of a gitignore file. A blank line or a comment has no segments.
type pattern struct {
	segments             []string
	negated, foldersOnly bool
}

func parsePattern(line string) (pattern, error) {
	var p pattern
	text := strings.TrimRight(line, " ")
	if strings.HasSuffix(text, `\`) && text != line {
		text += " "
	}
	if text == "" || text[0] == '#' {
		return p, nil
	}
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.foldersOnly = strings.CutSuffix(text, "/")
	if !strings.Contains(text, "/") {
		p.segments = []string{anyFolders}
	}
	// Git matches nothing with a leading ./, but a shell completes paths that way.
	text = strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/")
	for segment := range strings.SplitSeq(strings.ReplaceAll(text, "[!", "[^"), "/") {
		if _, err := path.Match(segment, ""); err != nil {
			return p, err
		}
		p.segments = append(p.segments, segment)
	}
	if p.segments[len(p.segments)-1] == anyFolders {
		p.segments = append(p.segments, "*") // What is inside a folder, and not the folder.
	}
	return p, nil
}

// matches tries each way in which ** can take folders, in time proportional to the product of the lengths.
func (p pattern) matches(names []string, isFolder bool) bool {
	if p.foldersOnly && !isFolder {
		return false
	}
	// matched[n] says that the segments so far match the first n names.
	matched := make([]bool, len(names)+1)
	matched[0] = true
	for _, segment := range p.segments {
		next := make([]bool, len(matched))
		next[0] = matched[0] && segment == anyFolders
		for i, name := range names {
			if segment == anyFolders {
				next[i+1] = next[i] || matched[i+1]
			} else if matched[i] {
				next[i+1], _ = path.Match(segment, name) // The syntax was checked.
			}
		}
		matched = next
	}
	return matched[len(names)]
}
