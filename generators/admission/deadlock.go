package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
)

// deadlocks refuses two webhooks of which neither can start before the other answers.
func deadlocks(policies []*policy) finding.List {
	var findings finding.List
	for n, p := range policies {
		for _, other := range policies[:n] {
			if p.stops(other) && other.stops(p) {
				findings.Add(p.invalid(p.at("webhook"), "add "+other.namespace()+" to exemptNamespaces, or run both in one namespace",
					"this webhook and that of %s must each admit the other's pods, so neither can start while both are down", other.source.Name))
			}
		}
	}
	return findings
}

// stops reports whether the other's webhook gets no pods while this one is down.
func (p *policy) stops(other *policy) bool {
	namespace := other.namespace()
	return slices.ContainsFunc(p.gates, func(reach chain.EntryReach) bool { return reach.Namespaces.Matches(namespace) }) && !p.exempts(namespace)
}

// startPods reports whether the calls include one that a Deployment's pods depend on.
func (c calls) startPods() bool {
	return slices.ContainsFunc([]resource{everything, {Name: "pods"}, {Group: "apps", Name: "replicasets"}}, func(r resource) bool {
		return slices.Contains(c[r], string(admissionv1.Create))
	})
}
