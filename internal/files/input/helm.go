package input

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/finding"
)

// mentionedKind finds one of the kinds in text that cannot be parsed, and returns where it is named.
func mentionedKind(template []byte, kinds []schema.GroupKind) (kind string, offset int) {
	for _, match := range kindLine().FindAllSubmatchIndex(template, -1) {
		kind = string(template[match[2]:match[3]])
		if slices.ContainsFunc(kinds, func(k schema.GroupKind) bool { return k.Kind == kind && bytes.Contains(template, []byte(k.Group)) }) {
			return kind, match[0]
		}
	}
	return "", 0
}

var kindLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^ *"?kind"?: *["']?(\w+)`) })

// skipHelmTemplates warns of the templates of a chart that would give precast an input once Helm has filled them in.
func (w *walk) skipHelmTemplates(folder place) {
	templates := newWalk(w.source, w.Options)
	templates.exclusions = w.exclusions
	templates.addFolder(folder)
	for _, f := range templates.files {
		text, _ := w.source.ReadText(f.Resolved) // A template that cannot be read is Helm's to report.
		if mention, offset := mentionedKind(text, w.Kinds); mention != "" {
			w.findings.Add(finding.New(finding.HelmTemplateSkipped, finding.Place{File: f.Name, Line: lineAt(text, offset)},
				"this Helm template mentions %s, and is not read", mention))
		}
	}
}
