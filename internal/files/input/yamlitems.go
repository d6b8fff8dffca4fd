package input

import (
	"bytes"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// splitList is a large document whose items are yet to be parsed, a batch at a time.
type splitList struct {
	// envelope is the document with null for its items.
	envelope *node.Node
	batches  []itemBatch
}

type itemBatch func() ([]*node.Node, *finding.Finding)

// blockItems is where the parts of a top-level block sequence "items" seem to be.
// A line within a quoted or flow value can mislead, but then a piece fails to parse.
type blockItems struct {
	document span
	// key and body are the line of the key, and the one after it.
	key, body position
	indent    int
	// bounds has the start of each item, then the end of the last.
	bounds []itemBound
}

type itemBound struct {
	position
	afterComment bool
}

func findBlockItems(document span) (blockItems, bool) {
	b := blockItems{document: document}
	afterComment := false
	for at, line := range document.lines() {
		indent := skipSpace(line, 0)
		switch {
		case len(b.bounds) > MaxListItems:
			return b, false
		case b.key.line == 0:
			if hasMarker(line, "items:") && isBlank(line[len("items:"):]) {
				b.key, b.body = at, position{at.offset + len(line), at.line + 1}
			}
			continue
		case isBlank(line):
			afterComment = afterComment || indent < len(line)
			continue
		case hasMarker(line[indent:], "-") && (b.bounds == nil || indent == b.indent):
			b.indent, b.bounds = indent, append(b.bounds, itemBound{at, afterComment})
		case indent == 0 || b.bounds == nil:
			b.bounds = append(b.bounds, itemBound{position: at})
			return b, len(b.bounds) > 1
		}
		afterComment = false
	}
	b.bounds = append(b.bounds, itemBound{position: document.end()})
	return b, len(b.bounds) > 1
}

// splitYAMLList parses all of a document but its items, if it can tell them apart.
func splitYAMLList(document span, batchBytes int) (splitList, bool) {
	b, found := findBlockItems(document)
	if !found {
		return splitList{}, false
	}
	list := splitList{envelope: b.envelope()}
	for first, next := 0, 1; next < len(b.bounds); next++ {
		if next+1 == len(b.bounds) || b.bounds[next+1].offset-b.bounds[first].offset > batchBytes {
			from := first
			list.batches = append(list.batches, func() ([]*node.Node, *finding.Finding) { return b.parse(from, next) })
			first = next
		}
	}
	return list, list.envelope != nil
}

func (b blockItems) tail() []byte {
	return b.document.text[b.bounds[len(b.bounds)-1].offset-b.document.start.offset:]
}

func (b blockItems) envelope() *node.Node {
	head := b.document.between(b.document.start, b.body).text
	// An alias after the items may mean an anchor among them, even if the head has one of that name.
	if len(head)+len(b.tail()) > MaxDocumentBytes || bytes.ContainsRune(head, '&') && bytes.ContainsRune(b.tail(), '*') {
		return nil
	}
	roots, err := parseYAML(slices.Concat(head, b.tail()), b.document.start.line)
	if err != nil || len(roots) != 1 || !node.IsMap(roots[0]) || roots[0].Style != 0 {
		return nil
	}
	if items := node.Get(roots[0], "items"); items == nil || !node.IsNull(items) || node.Line(roots[0], "items") != b.key.line {
		return nil
	}
	shiftLines(roots[0], b.key.line, b.bounds[len(b.bounds)-1].line-b.body.line)
	return roots[0]
}

// parse returns the items from first up to next. Which item a comment belongs to depends on
// both its neighbours, so they are parsed too, or a placeholder is, and dropped again.
func (b blockItems) parse(first, next int) ([]*node.Node, *finding.Finding) {
	if b.bounds[next].offset-b.bounds[first].offset > MaxDocumentBytes {
		return nil, documentTooLarge(b.bounds[first].line)
	}
	start, before, after := b.bounds[first].position, 0, 0
	switch {
	case first == 0:
		start = b.body
	case b.bounds[first].afterComment && start.offset-b.bounds[first-1].offset <= MaxDocumentBytes:
		start, before = b.bounds[first-1].position, 1
	}
	var placeholder []byte
	switch {
	case next+1 < len(b.bounds):
		placeholder, after = append(bytes.Repeat([]byte{' '}, b.indent), "- next: item\n"...), 1
	case len(b.tail()) > 0:
		placeholder = []byte("next: key\n")
	}
	text := slices.Concat([]byte("items:\n"), b.document.between(start, b.bounds[next].position).text, placeholder)
	roots, err := parseYAML(text, start.line-1)
	if err != nil {
		return nil, yamlProblem(text, start.line-1, err)
	}
	items := node.Items(node.Get(roots[0], "items"))
	if len(roots) != 1 || len(items) != before+next-first+after {
		return nil, documentTooLarge(b.document.start.line) // Reported only if it cannot be parsed whole.
	}
	return items[before : len(items)-after], nil
}
