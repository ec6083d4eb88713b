package agreement

import (
	"fmt"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
)

type metricCase struct {
	metric metrics.Metric
	task   task
}

func checkMetrics(t *testing.T, variants []variant, cases []metricCase) {
	for _, c := range cases {
		t.Run(metrics.Name(c.metric), func(t *testing.T) {
			if standin.Active() {
				drillMetric(t, c, variants)
				return
			}
			text := encode(t, c.metric)
			for _, v := range variants {
				batches := []batch{v.batch(c.task, 1), v.batch(c.task, 11)}
				want := ask(t, "metric", args{"config": text, "batches": batches})
				for traced, text := range map[bool]string{true: text, false: want.Config} {
					m, label := decode[metrics.Metric](t, text), fmt.Sprintf("%s, traced %v", v.name, traced)
					reference.Near(t, label, measure(t, m, traced, batches), want.Value, tolerance)
					nearVariables(t, label, m.Variables(), want.Variables)
				}
				if v.meetsXLA(variants) {
					checkMetricUnderXLA(t, text, batches[0])
				}
			}
		})
	}
}

func checkMetricUnderXLA(t *testing.T, config string, b batch) {
	compiled, eager := decode[metrics.Metric](t, config), decode[metrics.Metric](t, config)
	check(t, compiled.Build(b.YTrue.Spec(), b.X.Spec()))
	got, ran := checkXLA(t, "metrics", config, b, func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		err := metrics.Update(s, compiled, in[0], b.Head.Apply(in[1]), in[2], in[3])
		return []*tf.Tensor{compiled.Result(s)}, err
	})
	if ran {
		reference.Near(t, "XLA", got[0], measure(t, eager, false, []batch{b}), tolerance)
	}
}

func measure(t *testing.T, m metrics.Metric, traced bool, batches []batch) *tf.Tensor {
	check(t, m.Build(batches[0].YTrue.Spec(), batches[0].X.Spec()))
	for i, b := range append(batches[:1:1], batches...) {
		run(t, traced && i == 1, b.tensors(), func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return nil, metrics.Update(s, m, in[0], b.Head.Apply(in[1]), in[2], in[3])
		})
		if i == 0 {
			check(t, metrics.Reset(nil, m))
		}
	}
	return m.Result(nil)
}

func TestMeanMetrics(t *testing.T) {
	checkMetrics(t, variants, []metricCase{
		{&metrics.Accuracy{}, oneLabel}, {&metrics.Accuracy{}, sparseColumn}, {&metrics.Accuracy{}, sparse}, {&metrics.Accuracy{}, categorical},
		{&metrics.ExactAccuracy{}, classes},
		{&metrics.BinaryAccuracy{Threshold: new(0.0)}, logits(binary)},
		{&metrics.CategoricalAccuracy{}, categorical}, {&metrics.SparseCategoricalAccuracy{}, sparse},
		{&metrics.TopKCategoricalAccuracy{K: 2}, categorical}, {&metrics.SparseTopKCategoricalAccuracy{K: 3}, sparse},
		{&metrics.MeanSquaredError{}, regression}, {&metrics.MeanAbsoluteError{}, regression},
		{&metrics.MeanAbsolutePercentageError{}, regression}, {&metrics.MeanSquaredLogarithmicError{}, regression},
		{&metrics.RootMeanSquaredError{}, regression}, {&metrics.LogCoshError{}, regression},
		{&metrics.CosineSimilarity{}, regression}, {&metrics.PearsonCorrelation{}, regression}, {&metrics.ConcordanceCorrelation{}, regression},
		{&metrics.Hinge{}, logits(binary)}, {&metrics.SquaredHinge{}, logits(binary)}, {&metrics.CategoricalHinge{}, categorical},
		{&metrics.KLDivergence{}, categorical}, {&metrics.Poisson{}, binary},
		{&metrics.BinaryCrossentropy{LabelSmoothing: 0.1}, binary},
		{&metrics.CategoricalCrossentropy{FromLogits: true}, logits(categorical)},
		{&metrics.SparseCategoricalCrossentropy{}, sparse},
		{&metrics.SparseCategoricalCrossentropy{FromLogits: true, IgnoreClass: new(2)}, logits(sparse)},
	})
	checkMetrics(t, []variant{variants[0], variants[1], variants[3]}, []metricCase{{&metrics.Mean{}, regression}, {&metrics.Sum{}, regression}})
	checkMetrics(t, variants[:1], []metricCase{{&metrics.MeanMetricWrapper{Of: losses.Huber{Common: losses.Common{Reduction: losses.None}}}, regression}})
}

func TestConfusionMetrics(t *testing.T) {
	checkMetrics(t, []variant{variants[0], variants[1], variants[3]}, []metricCase{
		{&metrics.TruePositives{}, oneLabel}, {&metrics.FalsePositives{Thresholds: []float64{0.7, 0.2}}, binary},
		{&metrics.TrueNegatives{Thresholds: []float64{0, 0.5, 1}}, binary}, {&metrics.FalseNegatives{}, binary},
		{&metrics.Precision{}, binary}, {&metrics.Precision{TopK: 2}, categorical},
		{&metrics.Recall{Class: new(0), Thresholds: []float64{0.3}}, binary},
		{&metrics.PrecisionAtRecall{Recall: 0.6, NumThresholds: 11}, binary}, {&metrics.RecallAtPrecision{Precision: 0.5}, binary},
		{&metrics.SensitivityAtSpecificity{Specificity: 0.4, Class: new(1)}, binary}, {&metrics.SpecificityAtSensitivity{Sensitivity: 0.4}, binary},
		{&metrics.AUC{}, oneLabel}, {&metrics.AUC{Curve: metrics.PR, FromLogits: true}, logits(binary)},
		{&metrics.AUC{Curve: metrics.PR, Summation: metrics.Minoring, Thresholds: []float64{0.6, 0.1}}, binary},
		{&metrics.AUC{Curve: metrics.PRGain, Summation: metrics.Majoring, LabelWeights: []float64{1, 2, 3, 4}}, binary},
		{&metrics.IoU{NumClasses: 4, Targets: []int{0, 3}}, classes},
		{&metrics.MeanIoU{NumClasses: 4, IgnoreClass: new(1), OneHotPred: true, DType: tf.Float32}, sparse},
		{&metrics.OneHotIoU{NumClasses: 4, Targets: []int{2}}, categorical}, {&metrics.OneHotMeanIoU{NumClasses: 4}, categorical},
		{&metrics.BinaryIoU{Threshold: new(0.4)}, oneLabel},
	})
}

func TestMetricsOfMatrices(t *testing.T) {
	checkMetrics(t, variants[:2], []metricCase{
		{&metrics.AUC{MultiLabel: true, NumThresholds: 9}, binary},
		{&metrics.AUC{MultiLabel: true, Curve: metrics.PR, Thresholds: []float64{0.2, 0.7}, LabelWeights: []float64{1, 2, 3, 4}}, binary},
		{&metrics.F1Score{}, categorical}, {&metrics.F1Score{Average: metrics.Macro, Threshold: 0.4}, binary},
		{&metrics.FBetaScore{Beta: 2, Average: metrics.Weighted}, categorical}, {&metrics.FBetaScore{Average: metrics.Micro}, categorical},
		{&metrics.R2Score{NumRegressors: 3}, regression}, {&metrics.R2Score{Aggregation: metrics.PerOutput}, regression},
		{&metrics.R2Score{Aggregation: metrics.VarianceWeightedAverage}, regression},
	})
}

func TestBareMetricsKeepTheirNames(t *testing.T) {
	for text, want := range map[string]string{
		`"mae"`:   "*metrics.MeanAbsoluteError mae",
		`"acc"`:   "*metrics.Accuracy acc",
		`"huber"`: "*metrics.MeanMetricWrapper huber",
		`{"class_name": "MeanMetricWrapper", "config": {"name": "accuracy", "dtype": "float32", "fn": "categorical_accuracy"}}`: "*metrics.CategoricalAccuracy accuracy",
	} {
		m := decode[metrics.Metric](t, text)
		if got := fmt.Sprintf("%T %s", m, metrics.Name(m)); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}
