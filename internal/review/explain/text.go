package explain

import (
	"fmt"
	"io"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
)

// TextOptions say how a report is written for people.
type TextOptions struct {
	Palette text.Palette
	// All shows what is otherwise only counted.
	All bool
}

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer, opts TextOptions) error {
	p := &printer{TextOptions: opts}
	switch {
	case r.Overview != nil:
		p.overview(r.Overview)
	case r.Coverage != nil:
		p.coverage(r.Coverage)
	case r.Field != "":
		for _, o := range r.Objects {
			p.fieldView(o, r.Field)
		}
	default:
		p.objects(r.Objects)
	}
	_, err := io.WriteString(w, p.text.String())
	return err
}

type printer struct {
	TextOptions
	text strings.Builder
}

// painted is text that is already safe for a terminal.
type painted string

func paint(color func(string) string, text string) painted {
	return painted(color(finding.Printable(text)))
}

// sprintf escapes every string among the arguments, since any may be the user's.
func sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = finding.Printable(text)
		}
		safe[i] = arg
	}
	return fmt.Sprintf(format, safe...)
}

func (p *printer) line(format string, args ...any) {
	p.text.WriteString(strings.TrimRight(sprintf(format, args...), " ") + "\n")
}

func (p *printer) gap() {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

func (p *printer) heading(text string) {
	p.gap()
	p.line("%s", paint(p.Palette.Strong, text))
}

// located returns text with the place of its cause, if that has one.
func (p *printer) located(text string, c Cause) painted {
	if position := (finding.Place{File: c.File, Line: c.Line}).Position(); position != "" {
		return painted(sprintf("%s  %s", text, paint(p.Palette.Faint, position)))
	}
	return painted(finding.Printable(text))
}

func (p *printer) cause(c Cause) painted { return p.located(string(c.Kind)+" "+c.Name, c) }
