package input

import (
	"bytes"
	"iter"
)

// span is a contiguous part of a file.
type span struct {
	text []byte
	// start is where in the file text begins.
	start position
}

// position is a byte offset in a file, and the line that it is on.
type position struct{ offset, line int }

func wholeFile(text []byte) span { return span{text, position{line: 1}} }

func (s span) between(from, to position) span {
	return span{s.text[from.offset-s.start.offset : to.offset-s.start.offset], from}
}

func (s span) end() position {
	return position{s.start.offset + len(s.text), s.start.line + bytes.Count(s.text, newline)}
}

func (s span) lines() iter.Seq2[position, []byte] {
	return func(yield func(position, []byte) bool) {
		at := s.start
		for line := range bytes.Lines(s.text) {
			if !yield(at, line) {
				return
			}
			at = position{at.offset + len(line), at.line + 1}
		}
	}
}

// documents cuts a stream into the documents that hold more than comments. No parser is
// needed: "---" and "..." at the start of a line mark a boundary even within a scalar.
func (s span) documents() iter.Seq[span] {
	return func(yield func(span) bool) {
		start, opened, filled := s.start, false, false
		for at, line := range s.lines() {
			if filled && !mayBeBoundary(line) {
				continue
			}
			opens := hasMarker(line, "---")
			closes := hasMarker(line, "...") && isBlank(line[3:])
			directive := isDirective(line)
			if closes || (opens || directive) && (opened || filled) {
				if filled && !yield(s.between(start, at)) {
					return
				}
				start, opened, filled = at, false, false
			}
			switch {
			case closes:
				start = position{at.offset + len(line), at.line + 1}
			case opens:
				opened, filled = true, !isBlank(line[3:])
			case !directive:
				filled = filled || !isBlank(line)
			}
		}
		if filled {
			yield(s.between(start, s.end()))
		}
	}
}

func isDirective(line []byte) bool { return hasPrefix(line, "%YAML ") || hasPrefix(line, "%TAG ") }

func mayBeBoundary(line []byte) bool { return line[0] == '-' || line[0] == '.' || line[0] == '%' }

// batch is a series of documents that one goroutine parses.
type batch struct {
	span
	// shareParser says that one parser may read them all, which saves setting up one for each.
	shareParser bool
}

func (s span) batches(size int) []batch {
	var batches []batch
	for document := range s.documents() {
		shareParser := len(document.text) <= size && isSelfContained(document.text) && !startsLikeJSON(document)
		last := len(batches) - 1
		if last < 0 || len(batches[last].text)+len(document.text) > size {
			batches = append(batches, batch{document, shareParser})
			continue
		}
		start := batches[last].start
		end := position{offset: document.start.offset + len(document.text)}
		batches[last] = batch{s.between(start, end), shareParser && batches[last].shareParser}
	}
	return batches
}

// isSelfContained rules out comments and aliases, which a shared parser would carry from one document to the next.
func isSelfContained(text []byte) bool {
	return bytes.IndexByte(text, '#') < 0 && bytes.IndexByte(text, '*') < 0
}
