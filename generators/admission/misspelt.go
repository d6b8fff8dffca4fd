package admission

import (
	"regexp/syntax"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/text"
	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
)

// checkKinds warns of each kinds filter that keeps a plugin from running, since that looks as if the plugin had allowed everything.
func (p *policy) checkKinds() finding.List {
	known := []string{"Certificate", "Issuer", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} // Another policy may generate them.
	for _, r := range p.resources {
		known = append(known, r.Kind)
	}
	if p.in.Judging { // A check judges an input of any kind, with or without its CustomResourceDefinition.
		for _, o := range p.in.Objects {
			if o.IsManifest() && !slices.Contains(known, o.Kind) {
				known = append(known, o.Kind)
			}
		}
	}
	slices.Sort(known)
	var findings finding.List
	for n, entry := range p.spec.Plugins {
		reach, place := chain.Reach(entry), p.entryAt(n, "kinds")
		doubt := func(format string, args ...any) finding.Finding {
			f := finding.New(chain.AdmissionPolicyDoubt, place, format, args...)
			f.DryRun = entry.DryRun
			return f
		}
		if word, meant := misspeltKind(reach.KindFilter, known); meant != "" {
			findings.Add(doubt("%q is no known kind", word).
				WithFix("spell it %s, or add the kind's CustomResourceDefinition to the inputs", meant))
		} else if p.spec.Webhook == nil && !slices.ContainsFunc(known, reach.Kinds) {
			findings.Add(doubt("matches no known kind that %s acts on, so it runs on nothing", p.entryName(n)).
				WithFix("name a kind such as Deployment, or add a custom kind's CustomResourceDefinition to the inputs"))
		}
	}
	return findings
}

// misspeltKind returns the first word of a pattern that is part of no known kind, but close to one.
func misspeltKind(filter chain.Pattern, known []string) (word, meant string) {
	if filter.Expression == nil {
		return "", ""
	}
	pattern := filter.Expression.String()
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", ""
	}
	for _, word := range spell(parsed) {
		isPart := func(kind string) bool {
			return strings.Contains(kind, word) || strings.Contains(pattern, "(?i") && strings.Contains(strings.ToLower(kind), strings.ToLower(word))
		}
		if meant := text.Closest(word, known); meant != "" && !slices.ContainsFunc(known, isPart) {
			return word, meant
		}
	}
	return "", ""
}
