package undo_test

import (
	"testing"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/undo"
)

func TestRestore(t *testing.T) {
	ref := node.Path{"metadata", "annotations", "ref"}
	for name, c := range map[string]struct{ before, usersEdit, want string }{
		"added annotation goes, with its mapping": {before: `{"metadata":{}}`, want: `{"metadata":{}}`},
		"replaced value returns": {
			before: `{"metadata":{"annotations":{"ref":"own"}}}`, want: `{"metadata":{"annotations":{"ref":"own"}}}`,
		},
		"a value that the user has changed since stays": {
			before: `{"metadata":{"annotations":{"ref":"own"}}}`, usersEdit: "newer", want: `{"metadata":{"annotations":{"ref":"newer"}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			before, err := node.FromJSON([]byte(c.before))
			if err != nil {
				t.Fatal(err)
			}
			edited := undo.Set(undo.Set(object.New(before), ref, node.String("first")), ref, node.String("second"))
			if got := edited.Annotation("ref"); got != "second" {
				t.Fatalf("the edit wrote %q", got)
			}
			if c.usersEdit != "" {
				edited = edited.WithNode(node.With(edited.Node, node.String(c.usersEdit), ref...))
			}
			restored, err := undo.Restore(edited)
			if got := string(node.JSON(restored.Node)); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}
