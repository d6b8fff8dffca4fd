package explain

import (
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
)

// These keep the coverage of any fleet to one screen.
const (
	maxRows       = 12
	maxCallouts   = 3
	maxNamespaces = 2
)

// callout is a patch that needs a look, and why.
type callout struct {
	title painted
	why   string
	// clusters is how many it concerns.
	clusters int
}

func (p *printer) coverage(c *Coverage) {
	p.heading(sprintf("%s over %s in %s", patchCount(len(c.Patches)),
		finding.Plural(len(c.Fleet.Clusters), "cluster"), finding.Plural(len(c.Fleet.Namespaces), "namespace")))
	if c.Predicted {
		p.line("%s builds these agents; this is what precast's overrides make it apply", c.operator)
	}
	p.table(c)
	p.otherObjects(c)
	sections := map[generate.Fate][]callout{}
	for _, r := range c.Patches {
		name := p.located(r.Patch.Name, r.Patch)
		for fate, loss := range map[generate.Fate]*Ineffective{generate.Hidden: r.Hidden, generate.Failed: r.Failed, generate.Voided: r.Voided} {
			if loss != nil {
				sections[fate] = append(sections[fate], callout{name, "in " + clustersText(loss.ClusterSet) + ": " + loss.Reason, len(loss.Clusters)})
			}
		}
		if r.MatchesNothing != nil {
			sections[generate.Unmatched] = append(sections[generate.Unmatched], callout{title: name, why: r.MatchesNothing.Message})
		} else if r.Unread != "" {
			sections[generate.Unmatched] = append(sections[generate.Unmatched], callout{title: name, why: "no agent reads it: " + r.Unread})
		}
	}
	nothing := "Match nothing"
	if c.Narrowed {
		nothing += " here"
	}
	p.callouts("Fail", sections[generate.Failed])
	p.callouts(nothing, sections[generate.Unmatched])
	p.callouts("Write the same field", overlapCallouts(c.Overlaps))
	p.callouts("Hidden by an override", sections[generate.Hidden])
	p.callouts("Voided", sections[generate.Voided])
}

func (p *printer) otherObjects(c *Coverage) {
	reaching := where(c.Patches, func(r *PatchCoverage) bool { return len(r.Objects) > 0 })
	if len(reaching) > 0 {
		p.heading("Objects that belong to no cluster")
	}
	for _, r := range reaching {
		shown := p.limit(len(r.Objects), maxCallouts)
		p.line("  %s", p.located(r.Patch.Name, r.Patch))
		for _, name := range r.Objects[:shown] {
			p.line("    %s", name)
		}
		p.more("    ", len(r.Objects)-shown)
	}
}

func patchCount(count int) string {
	if count == 1 {
		return "1 patch"
	}
	return sprintf("%d patches", count)
}

func clustersText(s ClusterSet) string {
	if len(s.Clusters) == 1 {
		return s.Clusters[0]
	}
	return sprintf("%d clusters, such as %s", len(s.Clusters), s.Clusters[0])
}

func overlapCallouts(overlaps []*Overlap) []callout {
	var callouts []callout
	for _, o := range overlaps {
		verb, fields := "overrides", o.Fields[0]
		if o.SameValues {
			verb = "repeats"
		}
		if len(o.Fields) > 1 {
			fields += sprintf(" and %d more", len(o.Fields)-1)
		}
		title := sprintf("%s %s %s in %s", o.Later.Name, verb, o.Earlier.Name, clustersText(o.ClusterSet))
		callouts = append(callouts, callout{painted(title), fields, len(o.Clusters)})
	}
	return callouts
}

func (p *printer) limit(count, most int) int {
	if p.All {
		return count
	}
	return min(count, most)
}

func (p *printer) more(indent string, count int) {
	if count > 0 {
		p.line("%s%s", indent, paint(p.Palette.Faint, sprintf("and %d more; --all lists them", count)))
	}
}

func (p *printer) callouts(title string, callouts []callout) {
	if len(callouts) == 0 {
		return
	}
	slices.SortStableFunc(callouts, func(a, b callout) int { return b.clusters - a.clusters })
	p.gap()
	p.line("%s", paint(p.Palette.Caution, title))
	shown := p.limit(len(callouts), maxCallouts)
	for _, c := range callouts[:shown] {
		p.line("  %s", c.title)
		p.line("    %s", c.why)
	}
	p.more("  ", len(callouts)-shown)
}

func (p *printer) table(c *Coverage) {
	if len(c.Patches) == 0 {
		return
	}
	rows := slices.Clone(c.Patches)
	slices.SortStableFunc(rows, func(a, b *PatchCoverage) int { return len(b.Applied.Clusters) - len(a.Applied.Clusters) })
	providers := slices.Sorted(maps.Keys(c.Fleet.Providers))
	if i := slices.Index(providers, noProvider); i >= 0 {
		providers = append(slices.Delete(providers, i, i+1), noProvider)
	}
	p.gap()
	table := tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = table.Write([]byte(strings.Join(cells, "\t") + "\n")) } // It writes to memory.
	row(slices.Concat([]string{"PATCH", "CLUSTERS"}, providers, []string{"NAMESPACES"})...)
	shown := p.limit(len(rows), maxRows)
	for _, r := range rows[:shown] {
		cells := []string{finding.Printable(r.Patch.Name), fraction(len(r.Applied.Clusters), len(c.Fleet.Clusters))}
		for _, provider := range providers {
			cells = append(cells, fraction(r.Applied.Providers[provider], c.Fleet.Providers[provider]))
		}
		row(append(cells, p.namespaces(r.Applied, c.Fleet))...)
	}
	_ = table.Flush()
	p.more("", len(rows)-shown)
}

func fraction(part, whole int) string {
	if part == 0 {
		return "-"
	}
	return sprintf("%d/%d", part, whole)
}

func (p *printer) namespaces(applied, fleet ClusterSet) string {
	names := largestFirst(applied.Namespaces)
	switch {
	case len(names) == 0:
		return "-"
	case len(applied.Clusters) == len(fleet.Clusters) && len(names) > 1 && !p.All:
		return sprintf("all %d", len(names))
	}
	var parts []string
	for _, name := range names[:p.limit(len(names), maxNamespaces)] {
		parts = append(parts, name+" "+fraction(applied.Namespaces[name], fleet.Namespaces[name]))
	}
	if rest := len(names) - len(parts); rest > 0 {
		parts = append(parts, sprintf("%d more", rest))
	}
	return strings.Join(parts, ", ")
}
