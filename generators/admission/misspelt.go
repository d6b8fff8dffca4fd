package admission

import (
	"regexp/syntax"
	"slices"
	"strings"

	chain "precast.dev/precast/internal/admission"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/suggest"
)

// checkKinds warns of a kinds filter that keeps a plugin from running, which would look like consent.
func (p *policy) checkKinds(n int) finding.List {
	entry := p.spec.Plugins[n]
	known := []string{"Certificate", "Issuer", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} // Another policy may generate them.
	for _, r := range p.resources {
		known = append(known, r.kind)
	}
	slices.Sort(known)
	doubt := func(format string, args ...any) finding.Finding {
		return finding.New(finding.AdmissionPolicyDoubt, p.entryAt(n, "kinds"), format, args...)
	}
	if word, meant := misspeltKind(entry.Kinds, known); meant != "" {
		return finding.List{doubt("%q is no known kind", word).WithFix("spell it %s, or add the kind's CustomResourceDefinition to the inputs", meant)}
	}
	if p.spec.Webhook == nil && !slices.ContainsFunc(known, chain.Reach(entry).Kinds) {
		return finding.List{doubt("matches no known kind that %s acts on, so it runs on nothing", p.entryName(n)).
			WithFix("name a kind such as Deployment, or add a custom kind's CustomResourceDefinition to the inputs")}
	}
	return nil
}

// misspeltKind returns the first word of a pattern that is part of no known kind, but close to one.
func misspeltKind(pattern string, known []string) (word, meant string) {
	parsed, err := syntax.Parse(strings.TrimPrefix(pattern, "(!~)"), syntax.Perl)
	if err != nil {
		return "", ""
	}
	for _, word := range spell(parsed) {
		isPart := func(kind string) bool {
			return strings.Contains(kind, word) || strings.Contains(pattern, "(?i") && strings.Contains(strings.ToLower(kind), strings.ToLower(word))
		}
		if meant := suggest.Closest(word, known); meant != "" && !slices.ContainsFunc(known, isPart) {
			return word, meant
		}
	}
	return "", ""
}
