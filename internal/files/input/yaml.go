package input

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// parseYAML returns the root of each document in text, whose first line has that number.
func parseYAML(text []byte, line int) ([]*node.Node, error) {
	if isTooDense(text) {
		return nil, errTooDense
	}
	if at := indexAtLineStart(text, "%YAML 1.2"); at >= 0 {
		text = slices.Concat(text[:at], []byte("%YAML 1.1"), text[at+len("%YAML 1.2"):]) // The parser refuses the newer number.
	}
	roots, err := node.ParseYAML(text)
	for i, document := range roots {
		root := document.Content[0]
		root.HeadComment = cmp.Or(root.HeadComment, document.HeadComment)
		root.FootComment = cmp.Or(root.FootComment, document.FootComment)
		shiftLines(root, 0, line-1)
		roots[i] = root
	}
	return roots, err
}

// shiftLines moves the nodes below a line. It edits in place, so the tree must not be shared yet.
func shiftLines(n *node.Node, below, by int) {
	if n.Line > below {
		n.Line += by
	}
	for _, child := range n.Content {
		shiftLines(child, below, by)
	}
}

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// yamlProblem explains why parseYAML refused a text.
func yamlProblem(text []byte, line int, err error) *finding.Finding {
	if errors.Is(err, errTooDense) {
		return tooDense(line)
	}
	message := parserMessage.FindStringSubmatch(err.Error())[2]
	if strings.HasPrefix(message, "exceeded max depth") {
		return tooDeep(line)
	}
	if !utf8.Valid(text) {
		return notUTF8(span{text, position{line: line}})
	}
	index, badLine := faultyLine(text, message)
	if at, found := noBreakSpaceNear(text, index); found {
		return problemAt(finding.InvalidSyntax, line+at, "type a plain space there", "invalid YAML: a no-break space follows the colon or dash")
	}
	fix := ""
	switch indent := badLine[:skipSpace(badLine, 0)]; {
	case bytes.ContainsRune(indent, '\t'):
		message, fix = "the line is indented with a tab", "indent with spaces: YAML allows no tabs there"
	case hasPrefix(badLine[len(indent):], "```"):
		message, fix = "the line is a Markdown code fence", "remove the lines of backticks around the manifest"
	case hasPrefix(text[skipSpace(text, 0):], "//"):
		index, message, fix = lineAt(text, skipSpace(text, 0))-1, "// does not start a comment", "start a comment with #, or remove it"
	case bytes.Contains(badLine, []byte("{{")):
		fix = renderTemplate
	case strings.Contains(message, "control char"):
		fix = "remove the character, or escape it within double quotes"
	case strings.HasPrefix(message, "unknown anchor"):
		fix = "define the anchor earlier in the same document, or quote a value that starts with *"
	case strings.HasPrefix(message, "mapping values"):
		fix = "check the indentation here and on the line above, and quote a value that holds a colon"
	case strings.HasPrefix(message, "found unexpected"):
		message, fix = "a quoted value is never closed", "add the closing quote"
	}
	return problemAt(finding.InvalidSyntax, line+index, fix, "invalid YAML: %s", message)
}

var noBreakSeparator = regexp.MustCompile(`^[ -]*(-|[\w./"-]+:)` + noBreakSpace)

// noBreakSpaceNear looks on the faulty line and the one above, since the parser takes such a line for text that goes on.
func noBreakSpaceNear(text []byte, index int) (int, bool) {
	for at, line := range (span{text: text}).lines() {
		if at.line >= index-1 && at.line <= index && noBreakSeparator.Match(line) {
			return at.line, true
		}
	}
	return 0, false
}

const renderTemplate = "if this is a template, render it first or keep it out of the inputs"

// faultyLine returns the line to blame and its index. The parser names where the enclosing
// block or token starts, which is right only for what was left open. Otherwise the fault
// is on the first line with which the text fails in the same way.
func faultyLine(text []byte, message string) (int, []byte) {
	const maxSearchBytes = 1 << 20
	padded := slices.Concat(newline, text) // The parser leaves out the line number of an error on the first line.
	failure := func(end int) string {
		if _, err := parseYAML(padded[:end], 1); err != nil {
			return err.Error()
		}
		return ""
	}
	var ends []int
	for at, line := range wholeFile(text).lines() {
		ends = append(ends, 1+at.offset+len(line))
	}
	whole := failure(len(padded))
	reported, _ := strconv.Atoi(parserMessage.FindStringSubmatch(whole)[1])
	index := reported - 2
	switch {
	case strings.Contains(message, "',' or") || strings.Contains(message, "node content"):
		index++ // These errors are the parser's, which counts lines from zero.
	case strings.HasPrefix(message, "found unexpected") || strings.Contains(message, "expected ':'"):
	case len(text) <= maxSearchBytes:
		index = sort.Search(len(ends), func(i int) bool { return failure(ends[i]) == whole })
	}
	index = max(0, min(index, len(ends)-1))
	before := padded[:ends[index]-1]
	return index, padded[bytes.LastIndexByte(before, '\n')+1 : ends[index]]
}
