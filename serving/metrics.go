package serving

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// metrics is one prometheus.Collector, so that it registers wholly or not at all.
// Only configured names become labels.
type metrics struct {
	latency, batchRows *prometheus.HistogramVec
	queued             *prometheus.GaugeVec
	loads              *prometheus.CounterVec
	all                []prometheus.Collector
}

func newMetrics() *metrics {
	m := &metrics{
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tfgopher_request_duration_seconds", Help: "Time to answer a request.",
			Buckets: prometheus.ExponentialBuckets(50e-6, 2, 20),
		}, []string{"model", "code"}),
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
	m.all = []prometheus.Collector{
		m.latency, m.batchRows, m.queued, m.loads,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tfgopher_native_bytes", Help: "Bytes of the native tensors that Go holds."},
			func() float64 { return float64(tf.ReadMemoryStats().Bytes) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "tfgopher_native_handles", Help: "Native tensors that Go holds."},
			func() float64 { return float64(tf.ReadMemoryStats().Handles) }),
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

func codeLabel(err error) string { return tfpb.Code_name[int32(wire.Code(err))] }

func (m *metrics) observe(model string, err error, took time.Duration) {
	m.latency.WithLabelValues(model, codeLabel(err)).Observe(took.Seconds())
}

func (m *metrics) countLoad(model string, err error) {
	m.loads.WithLabelValues(model, codeLabel(err)).Inc()
}

func (m *metrics) forget(model string) {
	for _, vec := range []*prometheus.MetricVec{m.latency.MetricVec, m.batchRows.MetricVec, m.queued.MetricVec, m.loads.MetricVec} {
		vec.DeletePartialMatch(prometheus.Labels{"model": model})
	}
}
