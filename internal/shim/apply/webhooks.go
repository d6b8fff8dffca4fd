package apply

import (
	"regexp"
	"strings"

	"precast.dev/precast/schemas"
)

// webhookInMessage finds the name of a rendered webhook in the server's refusal.
var webhookInMessage = regexp.MustCompile(`webhook "([^"]+)\.admission\.` + regexp.QuoteMeta(schemas.Group) + `"`)

// policiesInTheWay returns the sources of the webhooks that have refused a write and left the stream.
// Were they spared for that failure, no later run could succeed either.
func (r *run) policiesInTheWay() map[string]bool {
	blamed := map[string]bool{}
	for _, s := range where(r.steps, (*step).failed) {
		if match := webhookInMessage.FindStringSubmatch(s.message); match != nil {
			for _, o := range where(r.stale, (*stale).isWebhookConfiguration) {
				blamed[o.source()] = blamed[o.source()] || strings.HasSuffix(o.source(), "/"+match[1])
			}
		}
	}
	return blamed
}

func (s *stale) isWebhookConfiguration() bool {
	return s.id.Group == "admissionregistration.k8s.io" && strings.HasSuffix(s.id.Kind, "WebhookConfiguration")
}

// keepBehindWebhooks keeps the server of a configuration that stays, which would otherwise refuse all that it covers.
func keepBehindWebhooks(all []*stale) {
	for _, hook := range where(all, func(s *stale) bool { return s.isWebhookConfiguration() && !s.goes() }) {
		for _, s := range all {
			if s.goes() && !s.done && !s.isWebhookConfiguration() && s.source() == hook.source() {
				s.action, s.message = Kept, hook.id.String()+" stays, and calls this webhook"
			}
		}
	}
}
