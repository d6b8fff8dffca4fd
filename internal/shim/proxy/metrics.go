package proxy

import "github.com/prometheus/client_golang/prometheus"

type metrics struct {
	requests  *prometheus.CounterVec
	failures  *prometheus.CounterVec
	watchEnds *prometheus.CounterVec
	reviews   prometheus.Counter
	watches   prometheus.Gauge
	lists     prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) (*metrics, error) {
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "precast_proxy_" + name, Help: help}
	}
	m := &metrics{
		requests:  prometheus.NewCounterVec(counter("requests_total", "Requests by mode: passed, list or watch."), []string{"mode"}),
		failures:  prometheus.NewCounterVec(counter("failures_total", "Requests that the proxy answered with an error."), []string{"code"}),
		watchEnds: prometheus.NewCounterVec(counter("watch_ends_total", "Merged watches by outcome: clean, expired, failed or cut."), []string{"outcome"}),
		reviews:   prometheus.NewCounter(counter("access_reviews_total", "Access reviews sent on behalf of callers.")),
		watches:   prometheus.NewGauge(prometheus.GaugeOpts{Name: "precast_proxy_watches", Help: "Open merged watches."}),
		lists:     prometheus.NewHistogram(prometheus.HistogramOpts{Name: "precast_proxy_list_seconds", Help: "Time to fetch and send a merged list."}),
	}
	if registerer == nil {
		return m, nil
	}
	for _, collector := range []prometheus.Collector{m.requests, m.failures, m.watchEnds, m.reviews, m.watches, m.lists} {
		if err := registerer.Register(collector); err != nil {
			return nil, err
		}
	}
	return m, nil
}
