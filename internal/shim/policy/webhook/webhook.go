// Package webhook keeps the installing and pruning of an admission webhook from wedging a cluster.
package webhook

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/schemas"
)

// Policy holds the applier's rules for webhooks.
var Policy = apply.Policy{Amended: amended, Protect: protect, Check: awaitServers, NotInEffect: notInForce}

// nameInRefusal finds the name of a rendered webhook in the API server's error.
var nameInRefusal = regexp.MustCompile(`webhook "([^"]+)\.admission\.` + regexp.QuoteMeta(schemas.Group) + `"`)

func isConfiguration(id object.ID) bool {
	return id.Group == "admissionregistration.k8s.io" && strings.HasSuffix(id.Kind, "WebhookConfiguration")
}

// protect keeps the server of a configuration that stays, which would otherwise reject all that it covers.
// A webhook that has rejected a write is deleted in spite of that failure, or no later run could succeed either.
func protect(c *apply.ChangeSet) {
	for _, configuration := range apply.Where(c.Removals, func(r *apply.Removal) bool { return isConfiguration(r.ID) }) {
		rejected := apply.Where(c.Steps, func(s *apply.Step) bool {
			match := nameInRefusal.FindStringSubmatch(s.Message)
			return s.HasFailed() && match != nil && strings.HasSuffix(configuration.Source, "/"+match[1])
		})
		for _, r := range apply.Where(c.Deletions(), func(r *apply.Removal) bool { return r.Source == configuration.Source }) {
			if r.CausesFailures = len(rejected) > 0; !configuration.Deletes() && !isConfiguration(r.ID) {
				r.Keep("%s stays, and calls this webhook", configuration.ID)
			}
		}
	}
}

// awaitServers holds a new configuration back until its Services in the stream are applied, and the workloads behind them are ready.
func awaitServers(c *apply.ChangeSet) {
	for _, s := range apply.Where(c.Steps, func(s *apply.Step) bool { return s.Action == apply.Created && isConfiguration(s.ID) }) {
		const why = "the API server would send requests to a webhook that cannot answer"
		var servers []*apply.Step
		for _, service := range servicesOf(c, s) {
			workloads := workloadsBehind(c, service)
			if len(workloads) > 0 && !slices.ContainsFunc(workloads, func(w *apply.Step) bool { return wantsPods(c, w) }) {
				s.Fail("held back while %s has 0 replicas, since %s; scale it up, and apply again", apply.Names(workloads), why)
			}
			servers = append(servers, apply.Where(append(workloads, service), func(w *apply.Step) bool { return !slices.Contains(servers, w) })...)
		}
		if len(servers) > 0 {
			s.Requires = &apply.Prerequisite{Workloads: servers, Why: why}
		}
	}
}

// wantsPods is false for a workload that is scaled to 0, which counts as ready. The live number holds where the stream has none.
func wantsPods(c *apply.ChangeSet, workload *apply.Step) bool {
	replicas := workload.Body().Get("spec", "replicas")
	if replicas == nil && workload.Live != nil {
		if live, _ := apply.Ask(c, apply.Fetch{ID: workload.ID}); len(live) > 0 { // The run may read what it applies.
			replicas = live[0].Get("spec", "replicas")
		}
	}
	return replicas != int64(0)
}

// servicesOf returns the Services of the stream that a configuration calls.
func servicesOf(c *apply.ChangeSet, configuration *apply.Step) (services []*apply.Step) {
	for _, hook := range configuration.Body().Items("webhooks") {
		id := object.ID{Kind: "Service", Namespace: hook.Text("clientConfig", "service", "namespace"), Name: hook.Text("clientConfig", "service", "name")}
		if service := c.Step(id); service != nil && !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	return services
}

func workloadsBehind(c *apply.ChangeSet, service *apply.Step) []*apply.Step {
	selector := selectorOf(service)
	return apply.Where(c.Steps, func(s *apply.Step) bool {
		// A Job that shares the server's labels often sets the configuration's CA, and so cannot end before that exists.
		if len(selector) == 0 || s.Namespace != service.Namespace || !kinds.RestartsPods(s.ID) || s.Is("batch", "Job") {
			return false
		}
		podLabels, _, _ := unstructured.NestedStringMap(s.Body(), "spec", "template", "metadata", "labels")
		return labels.SelectorFromSet(selector).Matches(labels.Set(podLabels))
	})
}
