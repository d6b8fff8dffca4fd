package emit

import (
	"slices"

	"precast.dev/precast/internal/model/node"
)

// Form is the text of a stencil, with a gap for each use of a slot. Filling it writes only the values.
type Form struct {
	text []byte
	gaps []gap
}

type gap struct{ offset, slot, indent int }

// NewForm writes a stencil's tree, which must be a mapping or a list, as a document.
func NewForm(s *node.Stencil) *Form {
	w := writer{slots: s.Slots}
	return &Form{text: w.block(nil, s.Tree, 0), gaps: w.gaps}
}

// Fill appends what Document would for the stencil's tree with these values.
func (f *Form) Fill(out []byte, values []string) []byte {
	done := 0
	for _, g := range f.gaps {
		out, done = text(append(out, f.text[done:g.offset]...), values[g.slot], g.indent), g.offset
	}
	return append(out, f.text[done:]...)
}

// leavesGap records the place of a slot, and reports whether n is one.
func (w *writer) leavesGap(n *node.Node, offset, indent int) bool {
	slot := slices.Index(w.slots, n)
	if slot >= 0 {
		w.gaps = append(w.gaps, gap{offset, slot, indent})
	}
	return slot >= 0
}
