package proxy

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	requests  *prometheus.CounterVec
	failures  *prometheus.CounterVec
	watchEnds *prometheus.CounterVec
	reviews   prometheus.Counter
	watches   prometheus.Gauge
	waiting   prometheus.Gauge
	lists     prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	register := promauto.With(registerer)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "precast_proxy_" + name, Help: help}
	}
	return &metrics{
		requests:  register.NewCounterVec(counter("requests_total", "Requests by mode: passed, list, watch or review."), []string{"mode"}),
		failures:  register.NewCounterVec(counter("failures_total", "Requests that the proxy answered with an error."), []string{"code"}),
		watchEnds: register.NewCounterVec(counter("watch_ends_total", "Merged watches by outcome: clean, expired, failed or cut."), []string{"outcome"}),
		reviews:   register.NewCounter(counter("access_reviews_total", "Access reviews sent on behalf of callers.")),
		watches:   register.NewGauge(prometheus.GaugeOpts{Name: "precast_proxy_watches", Help: "Open merged watches."}),
		waiting:   register.NewGauge(prometheus.GaugeOpts{Name: "precast_proxy_lists_waiting", Help: "Merged lists that wait for their turn."}),
		lists:     register.NewHistogram(prometheus.HistogramOpts{Name: "precast_proxy_list_seconds", Help: "Time to fetch and send a merged list."}),
	}
}

func (m *metrics) failed(code int32) { m.failures.WithLabelValues(strconv.Itoa(int(code))).Inc() }
