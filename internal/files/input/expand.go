package input

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

const tagMerge = "!!merge"

// expander turns one parsed document or item into a tree without anchors, aliases and merge
// keys, and checks its keys. Aliases share their target, so refusing a bomb takes no memory.
type expander struct {
	// anchors holds nil for an anchor that is being expanded.
	anchors map[*node.Node]*expansion
	// usesOuterAnchor says that an alias names an anchor in another item.
	usesOuterAnchor bool
	aliasValues     int
	problems        finding.List
	// stopped is set after a problem that ends the expansion.
	stopped bool
}

type expansion struct {
	node           *node.Node
	values, height int
}

func (e *expander) stop(n *node.Node, problem *finding.Finding) expansion {
	if !e.stopped {
		e.problems.Add(*problem)
	}
	e.stopped = true
	return expansion{node: n}
}

func (e *expander) expand(n *node.Node, depth int) expansion {
	switch {
	case e.stopped:
		return expansion{node: n}
	case depth > MaxDepth:
		return e.stop(n, tooDeep(n.Line))
	case n.Kind == yaml.AliasNode:
		return e.alias(n, depth)
	case n.Anchor == "":
		return e.content(n, depth)
	}
	if e.anchors == nil {
		e.anchors = map[*node.Node]*expansion{}
	}
	e.anchors[n] = nil
	bare := *n
	bare.Anchor = ""
	expanded := e.content(&bare, depth)
	e.anchors[n] = &expanded
	return expanded
}

func (e *expander) alias(n *node.Node, depth int) expansion {
	target, seen := e.anchors[n.Alias]
	switch {
	case !seen:
		e.usesOuterAnchor = true
		target = new(e.expand(n.Alias, depth))
	case target == nil:
		return e.stop(n, problemAt(finding.InvalidSyntax, n.Line, "move the alias out of its anchor", "the anchor %s contains itself", n.Value))
	}
	if e.aliasValues += target.values; e.aliasValues > MaxAliasValues {
		return e.stop(n, problemAt(finding.InputLimitExceeded, n.Line, fewerAliases, "aliases expand to more than %d values", MaxAliasValues))
	}
	if depth+target.height > MaxDepth {
		return e.stop(n, tooDeep(n.Line))
	}
	here := *target.node
	here.Line, here.Column = n.Line, n.Column
	here.HeadComment, here.LineComment, here.FootComment = n.HeadComment, n.LineComment, n.FootComment
	return expansion{&here, target.values, target.height}
}

func (e *expander) content(n *node.Node, depth int) expansion {
	result := expansion{node: n, values: 1 + len(n.Value)/aliasBytesPerValue}
	for i, child := range n.Content {
		expanded := e.expand(child, depth+1)
		result.values += expanded.values
		result.height = max(result.height, expanded.height+1)
		if expanded.node != child {
			if result.node == n {
				result.node = node.WithContent(n, slices.Clone(n.Content))
			}
			result.node.Content[i] = expanded.node
		}
	}
	if n.Kind == yaml.MappingNode && !e.stopped {
		e.checkKeys(result.node)
		result.node = e.merge(result.node)
	}
	return result
}

func (e *expander) checkKeys(mapping *node.Node) {
	const fewKeys = 16 // Comparing so few is quicker than hashing them.
	var seen map[string]*node.Node
	if len(mapping.Content) > 2*fewKeys {
		seen = make(map[string]*node.Node, len(mapping.Content)/2)
	}
	for i := 0; i < len(mapping.Content) && !e.stopped; i += 2 {
		key := mapping.Content[i]
		first := seen[key.Value]
		if seen != nil {
			seen[key.Value] = key
		}
		for j := 0; seen == nil && j < i; j += 2 {
			if mapping.Content[j].Value == key.Value {
				first = mapping.Content[j]
			}
		}
		switch {
		case !node.IsScalar(key):
			e.stop(key, problemAt(finding.InvalidSyntax, key.Line, "quote a value that starts with {{; "+renderTemplate, "a key is a mapping or a list, not text"))
		case key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace):
			e.stop(key, problemAt(finding.InvalidSyntax, key.Line, "indent with plain spaces", "the line is indented with a no-break space"))
		case first != nil:
			e.problems.Add(duplicateKey(key, first))
			e.stopped = len(e.problems) >= MaxFileFindings
		}
	}
}

func duplicateKey(key, first *node.Node) finding.Finding {
	fix := ""
	switch key.Value {
	case "apiVersion", "kind", "metadata":
		fix = "put a line with --- between two objects, or else remove one of the keys"
	case "<<":
		fix = "merge several anchors with one key: <<: [*first, *second]"
	}
	return *problemAt(finding.DuplicateKey, key.Line, fix, "the key %q is already set on line %d", key.Value, first.Line)
}

// merge replaces a merge key by the fields that it brings and the mapping lacks.
func (e *expander) merge(mapping *node.Node) *node.Node {
	at := 0
	for at < len(mapping.Content) && !isMergeKey(mapping.Content[at]) {
		at += 2
	}
	if at == len(mapping.Content) {
		return mapping
	}
	key, value := mapping.Content[at], mapping.Content[at+1]
	key.Tag = "" // Or the encoder would write the user's key back as "!!merge <<".
	sources := []*node.Node{value}
	if node.IsList(value) {
		sources = value.Content
	}
	taken := map[string]bool{}
	for name := range node.Fields(mapping) {
		taken[name] = true
	}
	var merged []*node.Node
	for _, from := range sources {
		if !node.IsMap(from) {
			return e.stop(mapping, problemAt(finding.InvalidSyntax, key.Line, "give << the alias of a mapping, or a list of them", "only mappings can be merged")).node
		}
		for i := 0; i < len(from.Content); i += 2 {
			if name := from.Content[i].Value; !taken[name] {
				taken[name] = true
				merged = append(merged, from.Content[i:i+2]...)
			}
		}
	}
	return node.WithContent(mapping, slices.Concat(mapping.Content[:at], merged, mapping.Content[at+2:]))
}

func isMergeKey(key *node.Node) bool {
	return key.Value == "<<" && (key.Tag == tagMerge || key.Tag == "")
}
