package explain

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
)

func (p *printer) objects(objects []Object) {
	brief := len(objects) > 1 && !p.All
	var plain []string
	for _, o := range objects {
		// Among a cluster's many objects, marks and patches for other kinds are noise.
		lead := where(o.Fields, func(f Field) bool {
			return !f.Default && (!brief || !isPlainMark(f)) && (p.All || !namesCluster(o, f))
		})
		patches := where(o.Patches, func(t Outcome) bool { return !brief || o.Kind == "Deployment" || !isForOtherKind(t) })
		if brief && len(lead)+len(patches) == 0 {
			plain = append(plain, o.String())
			continue
		}
		p.title(o)
		p.byCause(lead)
		p.outcomes(patches)
		p.rest(o, brief)
	}
	if len(plain) > 0 {
		p.heading("Nothing but defaults and marks")
	}
	for _, name := range plain {
		p.line("  %s", name)
	}
}

func isPlainMark(f Field) bool { return f.History[0].Cause.Kind == generate.ByMark }

// namesCluster reports whether the field only says whose agent this is, as it does in every agent.
func namesCluster(o Object, f Field) bool {
	field, ofSource := strings.CutPrefix(f.last().Cause.Name, o.Source+" ")
	return ofSource && slices.Contains([]string{"kind", "metadata.namespace", "metadata.name"}, field)
}

func isForOtherKind(o Outcome) bool {
	return o.Reason != nil && (o.Reason.Part == "group" || o.Reason.Part == "kind")
}

func (p *printer) title(o Object) {
	p.heading(o.String())
	place := cmp.Or(o.Target, "the management cluster")
	switch {
	case o.Source == "":
		p.line("  an input")
	case o.Predicted:
		p.line("  predicted for %s, in %s", o.Source, place)
		p.line("  %s builds it, not precast", o.operator)
		if o.Target == "" {
			p.line("  %s chooses the name too, so the live one may differ", o.operator)
		}
	default:
		p.line("  generated for %s, in %s", o.Source, place)
	}
	if len(o.UsedBy) > 0 {
		p.line("  used by %s: %s", finding.Plural(len(o.UsedBy), "cluster"), finding.Enumerate(o.UsedBy))
	}
}

// byCause groups fields under what decides them: the latest cause first, and marks last.
func (p *printer) byCause(fields []Field) {
	rank := func(f Field) int {
		if f.last().Cause.Kind == generate.ByMark {
			return 1
		}
		return -f.last().step
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return rank(a) - rank(b) })
	for i, f := range fields {
		if i == 0 || f.last().Cause != fields[i-1].last().Cause {
			p.gap()
			p.line("  %s", p.cause(f.last().Cause))
		}
		p.value("    ", p.sign(f.last().Action), f)
		p.earlier("        ", f)
	}
}

func (p *printer) sign(action Action) painted {
	switch action {
	case Set, Extended:
		return paint(p.Palette.Good, "+ ")
	case Removed:
		return paint(p.Palette.Bad, "- ")
	case Restated:
		return paint(p.Palette.Faint, "= ")
	}
	return paint(p.Palette.Caution, "~ ")
}

func (p *printer) value(indent string, sign painted, f Field) {
	var text string
	switch {
	case f.Value == nil:
		p.line("%s%s%s (removed)", indent, sign, f.Path)
	case json.Unmarshal(f.Value, &text) == nil && strings.Contains(text, "\n"):
		p.line("%s%s%s: |", indent, sign, f.Path)
		for line := range strings.Lines(text) {
			p.line("%s    %s %s", indent, paint(p.Palette.Faint, "|"), strings.TrimSuffix(line, "\n"))
		}
	default:
		p.line("%s%s%s: %s", indent, sign, f.Path, string(f.Value))
	}
}

// earlier writes what the deciding event overrode, the latest first.
func (p *printer) earlier(indent string, f Field) {
	for i, event := range slices.Backward(f.History[:len(f.History)-1]) {
		switch next := f.History[i+1].Action; {
		case next == Extended:
			p.line("%sadds to the text from %s", indent, p.cause(event.Cause))
		case next == Restated:
			p.line("%ssame value from %s", indent, p.cause(event.Cause))
		case event.Action == Removed:
			p.line("%swas removed by %s", indent, p.cause(event.Cause))
		default:
			p.line("%swas %s from %s", indent, string(event.Value), p.cause(event.Cause))
		}
	}
}

func (p *printer) outcomes(outcomes []Outcome) {
	if len(outcomes) > 0 {
		p.gap()
	}
	for _, o := range outcomes {
		color := p.Palette.Caution
		switch o.Fate {
		case generate.Applied:
			color = p.Palette.Good
		case generate.Failed:
			color = p.Palette.Bad
		}
		p.line("  %s %s", paint(color, sprintf("%-9s", o.Fate)), p.cause(o.Patch))
		if o.Reason != nil {
			p.line("  %9s %s", "", o.Reason.Message)
		}
	}
}

// rest counts the fields that objects left out, or lists them.
func (p *printer) rest(o Object, brief bool) {
	defaults := where(o.Fields, func(f Field) bool { return f.Default })
	origin := "at the default"
	if o.Source == "" {
		origin = "as written"
	}
	if p.All && len(defaults) > 0 {
		p.gap()
		p.line("  %s", origin)
		for _, f := range defaults {
			p.value("      ", "", f)
		}
	}
	var parts []string
	if len(defaults) > 0 {
		parts = append(parts, finding.Plural(len(defaults), "field")+" "+origin)
	}
	if named := where(o.Fields, func(f Field) bool { return namesCluster(o, f) }); len(named) > 0 {
		parts = append(parts, finding.Plural(len(named), "field")+" from the cluster's identity")
	}
	if marks := where(o.Fields, isPlainMark); brief && len(marks) > 0 {
		parts = append(parts, finding.Plural(len(marks), "mark"))
	}
	if !p.All && len(parts) > 0 {
		p.gap()
		p.line("  %s", paint(p.Palette.Faint, "--all adds "+strings.Join(parts, ", ")))
	}
}

func (p *printer) fieldView(o Object, asked string) {
	p.title(o)
	p.gap()
	if len(o.Fields) == 0 {
		p.line("  %s is not set", asked)
	}
	for _, f := range o.Fields {
		p.value("  ", "", f)
		verb := "set"
		if f.Value == nil {
			verb = "removed"
		}
		p.line("      %s by %s", verb, p.cause(f.last().Cause))
		p.earlier("      ", f)
	}
	p.outcomes(o.Patches)
}
