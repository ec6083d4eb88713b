package serving

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// metrics is one prometheus.Collector, so that it registers wholly or not at all.
// Only configured names become labels.
type metrics struct {
	latency, versionLatency, batchRows, differences *prometheus.HistogramVec
	queued, shares                                  *prometheus.GaugeVec
	loads, shadowed, logged                         *prometheus.CounterVec
	vectors                                         []*prometheus.MetricVec
	all                                             []prometheus.Collector
}

func newMetrics() *metrics {
	seconds := prometheus.ExponentialBuckets(50e-6, 2, 20)
	m := &metrics{
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tfgopher_request_duration_seconds", Help: "Time to answer a request.", Buckets: seconds,
		}, []string{"model", "code"}),
		// It is a metric of its own, since another label would change what queries of the one above return.
		versionLatency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tfgopher_version_request_duration_seconds", Help: "Time that a version takes to answer a request.", Buckets: seconds,
		}, []string{"model", "version", "code"}),
		shares: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tfgopher_traffic_share", Help: "A loaded version's share of the requests that name none.",
		}, []string{"model", "version"}),
		shadowed: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tfgopher_shadow_requests_total", Help: "Copies of requests for a shadow version.",
		}, []string{"model", "version", "result"}),
		differences: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tfgopher_shadow_difference", Help: "How far a shadow's output is from the answer: the largest distance between floats, or else the share of unequal elements.",
			Buckets: []float64{0, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1, 10, 100, 1000},
		}, []string{"model", "version", "output"}),
		logged: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tfgopher_logged_requests_total", Help: "Requests that were sampled for the request log.",
		}, []string{"model", "result"}),
		batchRows: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tfgopher_batch_rows", Help: "Rows in a batch.", Buckets: prometheus.ExponentialBuckets(1, 2, 11),
		}, []string{"model"}),
		queued: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "tfgopher_queued_requests", Help: "Requests that wait for their batch to start.",
		}, []string{"model"}),
		loads: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tfgopher_loads_total", Help: "Attempts to load a version.",
		}, []string{"model", "code"}),
	}
	m.vectors = []*prometheus.MetricVec{
		m.latency.MetricVec, m.versionLatency.MetricVec, m.batchRows.MetricVec, m.differences.MetricVec,
		m.queued.MetricVec, m.shares.MetricVec, m.loads.MetricVec, m.shadowed.MetricVec, m.logged.MetricVec,
	}
	m.all = []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tfgopher_native_bytes", Help: "Bytes of the native tensors that Go holds."},
			func() float64 { return float64(tf.ReadMemoryStats().Bytes) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tfgopher_native_handles", Help: "Native tensors that Go holds."},
			func() float64 { return float64(tf.ReadMemoryStats().Handles) }),
	}
	for _, vector := range m.vectors {
		m.all = append(m.all, vector)
	}
	return m
}

func (m *metrics) Describe(ch chan<- *prometheus.Desc) {
	for _, c := range m.all {
		c.Describe(ch)
	}
}

func (m *metrics) Collect(ch chan<- prometheus.Metric) {
	for _, c := range m.all {
		c.Collect(ch)
	}
}

func codeLabel(err error) string { return wire.CodeName(wire.Code(err)) }

// latencies are the two series of a version's requests that succeed, which it keeps to spare looking them up.
type latencies struct{ ofModel, ofVersion prometheus.Observer }

// observe counts a request. The version is nil if it got none.
func (m *metrics) observe(model string, v *Version, err error, took time.Duration) {
	if v == nil {
		m.latency.WithLabelValues(model, codeLabel(err)).Observe(took.Seconds())
		return
	}
	series := v.latency.Load()
	if series == nil || err != nil {
		code := codeLabel(err)
		series = &latencies{m.latency.WithLabelValues(model, code), m.versionLatency.WithLabelValues(model, v.label[0], code)}
		if err == nil {
			v.latency.Store(series)
		}
	}
	series.ofModel.Observe(took.Seconds())
	series.ofVersion.Observe(took.Seconds())
}

func (m *metrics) countLoad(model string, err error) {
	m.loads.WithLabelValues(model, codeLabel(err)).Inc()
}

func (m *metrics) forget(model string) { m.delete(prometheus.Labels{"model": model}) }

// forgetVersion keeps the series from growing with every version that is published.
func (m *metrics) forgetVersion(v *Version) {
	m.delete(prometheus.Labels{"model": v.model.name, "version": v.label[0]})
}

func (m *metrics) delete(labels prometheus.Labels) {
	for _, vector := range m.vectors {
		vector.DeletePartialMatch(labels)
	}
}
