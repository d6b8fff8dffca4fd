package webhook

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"precast.dev/precast/internal/domain/admission"
)

// veradcoMetrics keep the dashboards and alerts of veradco's users working. They are optional, as each namespace and kind adds series.
type veradcoMetrics struct {
	executions  *prometheus.CounterVec
	nanoseconds *prometheus.HistogramVec
}

func newVeradcoMetrics(with promauto.Factory) *veradcoMetrics {
	labels := []string{"plugin", "scope", "dry_run", "allowed", "group", "version", "kind", "name", "namespace", "operation", "error"}
	return &veradcoMetrics{
		executions: with.NewCounterVec(prometheus.CounterOpts{Name: "veradco_plugins_executions", Help: "Calls of a plugin."}, labels),
		nanoseconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "veradco_plugin_execution_time", Help: "Time of one call of a plugin, in nanoseconds.", Buckets: []float64{1e6, 1e7, 1e8, 5e8, 1e9},
		}, labels),
	}
}

func (m *veradcoMetrics) observe(call admission.Call) {
	r := call.Request
	values := []string{
		call.Plugin, call.ScopeFilter, strconv.FormatBool(call.DryRun), strconv.FormatBool(call.Verdict == admission.CallAllowed),
		r.Group, r.Version, r.Kind, "NotUsed", r.Namespace, r.Operation, strconv.FormatBool(call.Verdict == admission.CallFailed),
	}
	m.executions.WithLabelValues(values...).Inc()
	m.nanoseconds.WithLabelValues(values...).Observe(float64(call.Duration.Nanoseconds()))
}
