package install

import (
	"fmt"
	"io"
)

// progress counts a download, and on a terminal redraws one line for each percent.
type progress struct {
	terminal           io.Writer
	label              string
	done, total, shown int64
}

func (s *Source) startProgress(what string, total int64) *progress {
	p := &progress{terminal: io.Discard, label: fmt.Sprintf("downloading %s (%s)", what, byteSize(total)), total: total}
	if s.Terminal {
		p.terminal = s.Log
		p.draw()
	} else {
		fmt.Fprintln(s.Log, p.label)
	}
	return p
}

func (p *progress) Write(chunk []byte) (int, error) {
	p.done += int64(len(chunk))
	if percent := min(100, 100*p.done/max(1, p.total)); percent != p.shown {
		p.shown = percent
		p.draw()
	}
	return len(chunk), nil
}

func (p *progress) draw()   { fmt.Fprintf(p.terminal, "\r%s %3d%%", p.label, p.shown) }
func (p *progress) finish() { fmt.Fprintln(p.terminal) }

func byteSize(n int64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return fmt.Sprintf("%d B", n)
}
