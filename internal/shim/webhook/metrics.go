package webhook

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"precast.dev/precast/internal/domain/admission"
)

// buckets range from the microseconds of a built-in plugin to the longest timeoutSeconds of a webhook.
var buckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30}

type metrics struct {
	calls, reviews, refused    *prometheus.CounterVec
	callSeconds, reviewSeconds *prometheus.HistogramVec
	reloads, shed              prometheus.Counter
	rejected                   prometheus.Gauge
	discovered                 *prometheus.GaugeVec
	// veradco is nil unless it was asked for.
	veradco *veradcoMetrics
}

func newMetrics(opts Options) *metrics {
	with := promauto.With(opts.Registerer)
	m := &metrics{
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "precast_webhook_plugin_calls_total", Help: "Calls of a plugin, by verdict: allowed, denied or failed.",
		}, []string{"plugin", "verdict", "dry_run"}),
		callSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "precast_webhook_plugin_duration_seconds", Help: "Time of one call of a plugin.", Buckets: buckets,
		}, []string{"plugin"}),
		reviews: with.NewCounterVec(prometheus.CounterOpts{
			Name: "precast_webhook_reviews_total", Help: "Reviews that were answered.",
		}, []string{"route", "allowed"}),
		reviewSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "precast_webhook_review_duration_seconds", Help: "Time of the whole chain for one review.", Buckets: buckets,
		}, []string{"route"}),
		refused: with.NewCounterVec(prometheus.CounterOpts{
			Name: "precast_webhook_bad_requests_total", Help: "Posts that were no usable review, by HTTP status.",
		}, []string{"code"}),
		shed: with.NewCounter(prometheus.CounterOpts{
			Name: "precast_webhook_overloaded_total", Help: "Reviews that were turned away, as too many were under way.",
		}),
		reloads: with.NewCounter(prometheus.CounterOpts{
			Name: "precast_webhook_policy_reloads_total", Help: "Times that a changed policy was put in use.",
		}),
		discovered: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "precast_webhook_discovered_plugins", Help: "Plugins announced in the cluster, by state: running, refused or silent.",
		}, []string{"state"}),
		rejected: with.NewGauge(prometheus.GaugeOpts{
			Name: "precast_webhook_policy_rejected", Help: "1 while the policy file is bad, and its last good content is in use.",
		}),
	}
	if opts.VeradcoMetrics {
		m.veradco = newVeradcoMetrics(with)
	}
	return m
}

func (m *metrics) observe(call admission.Call) {
	m.calls.WithLabelValues(call.Plugin, call.Verdict, strconv.FormatBool(call.DryRun)).Inc()
	m.callSeconds.WithLabelValues(call.Plugin).Observe(call.Duration.Seconds())
	if m.veradco != nil {
		m.veradco.observe(call)
	}
}
