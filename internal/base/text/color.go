package text

// Palette paints if it is true, and otherwise leaves text as it is.
type Palette bool

func (p Palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bad is for errors, and for what is removed.
func (p Palette) Bad(text string) string { return p.paint("31", text) }

// Good is for what passes, and for what is added.
func (p Palette) Good(text string) string { return p.paint("32", text) }

// Caution is for warnings, and for what is changed.
func (p Palette) Caution(text string) string { return p.paint("33", text) }

// Strong is for headings.
func (p Palette) Strong(text string) string { return p.paint("1", text) }

// Faint is for what matters least.
func (p Palette) Faint(text string) string { return p.paint("2", text) }
