package undo

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
)

func withCommentsOf(old, value *node.Node) *node.Node {
	if old == nil {
		return value
	}
	commented := *value
	commented.HeadComment, commented.LineComment, commented.FootComment = old.HeadComment, old.LineComment, old.FootComment
	commented.Line = old.Line
	return &commented
}

// comments returns every comment in a tree.
func comments(n *node.Node) []string {
	if n == nil {
		return nil
	}
	found := []string{n.HeadComment, n.LineComment}
	for _, child := range n.Content {
		found = append(found, comments(child)...)
	}
	return slices.DeleteFunc(append(found, n.FootComment), func(comment string) bool { return comment == "" })
}

// withCommentAbove puts comments above the key at path. It saves those of a removed
// item, which its record cannot hold: not every host passes comments on.
func withCommentAbove(n *node.Node, path node.Path, lines []string) *node.Node {
	if len(lines) == 0 || len(path) == 0 {
		return n
	}
	parent, name := split(path)
	return node.Rewrite(n, func(mapping *node.Node) *node.Node {
		content := slices.Clone(mapping.Content)
		for i := 0; node.IsMap(mapping) && i < len(content); i += 2 {
			if key := *content[i]; key.Value == name {
				key.HeadComment = strings.TrimSpace(key.HeadComment + "\n" + strings.Join(lines, "\n"))
				content[i] = &key
			}
		}
		return node.WithContent(mapping, content)
	}, parent...)
}
