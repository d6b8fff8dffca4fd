package admission

import (
	"regexp/syntax"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/kinds"
)

type resource = kinds.Resource

// isConnection reports whether the only requests for a resource are of the operation CONNECT.
func isConnection(r resource) bool { return r.Group == "" && strings.HasSuffix(r.Kind, "Options") }

// namesKnownKinds reports whether a pattern is a list of words, each of them a known kind.
func namesKnownKinds(pattern string, known []resource) bool {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return false
	}
	words := spell(parsed)
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool {
		return !slices.ContainsFunc(known, func(r resource) bool { return strings.EqualFold(r.Kind, word) })
	})
}

const mostWords = 256

// spell returns every word that a pattern stands for, or nil if there are too many.
func spell(re *syntax.Regexp) []string {
	switch re.Op { //nolint:exhaustive // All other operators stand for endless words.
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpWordBoundary:
		return []string{""}
	case syntax.OpLiteral:
		return []string{string(re.Rune)}
	case syntax.OpCapture:
		return spell(re.Sub[0])
	case syntax.OpQuest:
		return combine([]string{""}, re.Sub, either)
	case syntax.OpAlternate:
		return combine(nil, re.Sub, either)
	case syntax.OpConcat:
		return combine([]string{""}, re.Sub, joined)
	}
	return nil
}

func combine(words []string, parts []*syntax.Regexp, with func(a, b []string) []string) []string {
	for _, part := range parts {
		more := spell(part)
		if words = with(words, more); more == nil || len(words) > mostWords {
			return nil
		}
	}
	return words
}

func either(a, b []string) []string { return append(a, b...) }

func joined(heads, tails []string) []string {
	var words []string
	for _, head := range heads {
		for _, tail := range tails {
			words = append(words, head+tail)
		}
	}
	return words
}
