// Package webhook keeps the pruning of a rendered admission webhook from wedging a cluster.
package webhook

import (
	"regexp"
	"strings"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/schemas"
)

// Policy holds the applier's rules for webhooks.
var Policy = apply.Policy{Protect: protect}

// nameInRefusal finds the name of a rendered webhook in the API server's error.
var nameInRefusal = regexp.MustCompile(`webhook "([^"]+)\.admission\.` + regexp.QuoteMeta(schemas.Group) + `"`)

func isConfiguration(r *apply.Removal) bool {
	return r.Group == "admissionregistration.k8s.io" && strings.HasSuffix(r.Kind, "WebhookConfiguration")
}

// protect keeps the server of a configuration that stays, which would otherwise reject all that it covers.
// A webhook that has rejected a write is deleted in spite of that failure, or no later run could succeed either.
func protect(c *apply.ChangeSet) {
	for _, configuration := range apply.Where(c.Removals, isConfiguration) {
		rejected := apply.Where(c.Steps, func(s *apply.Step) bool {
			match := nameInRefusal.FindStringSubmatch(s.Message)
			return s.HasFailed() && match != nil && strings.HasSuffix(configuration.Source, "/"+match[1])
		})
		for _, r := range apply.Where(c.Deletions(), func(r *apply.Removal) bool { return r.Source == configuration.Source }) {
			if r.CausesFailures = len(rejected) > 0; !configuration.Deletes() && !isConfiguration(r) {
				r.Keep("%s stays, and calls this webhook", configuration.ID)
			}
		}
	}
}
