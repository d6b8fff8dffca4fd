package input

import (
	"regexp"
	"sync"

	"precast.dev/precast/internal/finding"
	"precast.dev/precast/schemas"
)

// inputType finds the type of one of precast's inputs in text that cannot be parsed.
var inputType = sync.OnceValue(func() *regexp.Regexp {
	const key = `(?m)^ *"?`
	kinds := schemas.KindSveltosCluster + "|" + schemas.KindRolloutManager
	groups := regexp.QuoteMeta(schemas.Group) + "|" + regexp.QuoteMeta(schemas.ClusterAPIGroup)
	return regexp.MustCompile(key + `(?:kind"?: *["']?(` + kinds + `)\b|apiVersion"?: *["']?(` + groups + `)/)`)
})

// passOverTemplates warns of the templates of a chart that would give precast an input once Helm has filled them in.
func (w *walk) passOverTemplates(folder place) {
	templates := newWalk(w.source, w.Options)
	templates.exclusions = w.exclusions
	templates.addFolder(folder)
	for _, f := range templates.files {
		text, _ := w.source.ReadText(f.Resolved) // A template that cannot be read is Helm's to report.
		if match := inputType().FindSubmatchIndex(text); match != nil {
			mention := text[max(match[2], match[4]):max(match[3], match[5])]
			w.findings.Add(finding.New(finding.HelmTemplateSkipped, finding.Place{File: f.Name, Line: lineAt(text, match[0])},
				"this Helm template mentions %s, and is not read", mention))
		}
	}
}
