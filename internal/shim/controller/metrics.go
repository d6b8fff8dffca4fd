package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	factory = promauto.With(metrics.Registry)

	reconciles = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "precast_reconciles_total", Help: "Reconciles, by result: success, invalid or failure.",
	}, []string{"result"})
	objectsByAction = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "precast_objects", Help: "Objects in the last reconcile, by what was done to them.",
	}, []string{"action"})
	changes = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "precast_changes_total", Help: "Objects that were written or deleted, by action.",
	}, []string{"action"})
	findingsByCode = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "precast_findings", Help: "Findings of the last render.",
	}, []string{"severity", "code"})
	heldSources = factory.NewGauge(prometheus.GaugeOpts{
		Name: "precast_held_sources", Help: "Clusters and other sources that an error keeps from being updated.",
	})
	fileRejected = factory.NewGauge(prometheus.GaugeOpts{
		Name: "precast_file_rejected", Help: "1 while the file of -f or --config is bad, and its last good content is in use.",
	})
	lastSuccess = factory.NewGauge(prometheus.GaugeOpts{
		Name: "precast_last_success_timestamp_seconds", Help: "When a reconcile last ended without a failure or an invalid input.",
	})
)

func countWrites(p *pass) {
	for _, result := range p.results {
		if result.Action.IsWrite() {
			changes.WithLabelValues(string(result.Action)).Inc()
		}
	}
}

func measure(p *pass) {
	countWrites(p)
	objectsByAction.Reset()
	for _, result := range p.results {
		objectsByAction.WithLabelValues(string(result.Action)).Inc()
	}
	findingsByCode.Reset()
	for _, f := range p.findings {
		findingsByCode.WithLabelValues(string(f.Severity), string(f.Code)).Inc()
	}
	heldSources.Set(float64(len(p.held)))
	switch {
	case p.succeeded():
		lastSuccess.SetToCurrentTime()
		reconciles.WithLabelValues("success").Inc()
	case !p.failed():
		reconciles.WithLabelValues("invalid").Inc()
	default:
		reconciles.WithLabelValues("failure").Inc()
	}
}
