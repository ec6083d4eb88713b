package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/losses"
)

var registry = config.NewRegistry("metric", "keras.metrics", []config.Class[Metric]{
	{Value: &Mean{}}, {Value: &Sum{}}, {Value: &MeanMetricWrapper{}},

	{Value: &ExactAccuracy{}, Name: "Accuracy"}, {Value: &BinaryAccuracy{}},
	{Value: &CategoricalAccuracy{}}, {Value: &SparseCategoricalAccuracy{}},
	{Value: &TopKCategoricalAccuracy{}}, {Value: &SparseTopKCategoricalAccuracy{}},

	{Value: &MeanSquaredError{}, Aliases: []string{"mse"}},
	{Value: &MeanAbsoluteError{}, Aliases: []string{"mae"}},
	{Value: &MeanAbsolutePercentageError{}, Aliases: []string{"mape"}},
	{Value: &MeanSquaredLogarithmicError{}, Aliases: []string{"msle"}},
	{Value: &LogCoshError{}, Aliases: []string{"logcosh"}},
	{Value: &RootMeanSquaredError{}}, {Value: &R2Score{}, Encode: encodeR2, Decode: decodeR2},
	{Value: &CosineSimilarity{}}, {Value: &PearsonCorrelation{}}, {Value: &ConcordanceCorrelation{}},

	{Value: &Hinge{}}, {Value: &SquaredHinge{}}, {Value: &CategoricalHinge{}},
	{Value: &KLDivergence{}, Aliases: []string{"kld", "kullback_leibler_divergence"}}, {Value: &Poisson{}},
	{Value: &BinaryCrossentropy{}, Aliases: []string{"bce"}},
	{Value: &CategoricalCrossentropy{}}, {Value: &SparseCategoricalCrossentropy{}},

	{Value: &TruePositives{}}, {Value: &FalsePositives{}}, {Value: &TrueNegatives{}}, {Value: &FalseNegatives{}},
	{Value: &Precision{}}, {Value: &Recall{}}, {Value: &AUC{}}, {Value: &F1Score{}}, {Value: &FBetaScore{}},
	{Value: &PrecisionAtRecall{}}, {Value: &RecallAtPrecision{}},
	{Value: &SensitivityAtSpecificity{}}, {Value: &SpecificityAtSensitivity{}},

	{Value: &IoU{}}, {Value: &MeanIoU{}}, {Value: &BinaryIoU{}}, {Value: &OneHotIoU{}}, {Value: &OneHotMeanIoU{}},
}...)

func init() { config.Codec(encode, decode) }

// Register lets files hold a metric of your own. Name is what Python calls it,
// and prototype points to a struct whose settings have keras tags.
func Register(name string, prototype Metric) error { return registry.Register(name, prototype) }

// Marshal returns a metric's class and settings, without its totals, as the JSON that [Unmarshal]
// and keras.metrics.deserialize read. An [Accuracy] is the string "accuracy", as Keras's compile takes it.
func Marshal(metric Metric) ([]byte, error) { return config.Marshal("metric", metric) }

// Unmarshal makes a metric from JSON: a name that Keras knows, such as "mae"
// with its quotes, or what keras.metrics.serialize gives.
func Unmarshal(data []byte) (Metric, error) { return config.Unmarshal[Metric](data) }

func asksForAccuracy(name string) bool {
	return strings.EqualFold(name, "accuracy") || strings.EqualFold(name, "acc")
}

func encode(m Metric) (any, error) {
	if _, ok := m.(*Accuracy); !ok {
		return registry.Encode(m)
	}
	if !asksForAccuracy(Name(m)) {
		return nil, fmt.Errorf(`a file cannot hold an Accuracy named %q; use the binary, categorical or sparse one`, Name(m))
	}
	return Name(m), nil
}

// decode also reads a bare function, alone or in a MeanMetricWrapper. It keeps
// its name in logs, and may be that of a loss.
func decode(value any) (Metric, error) {
	name, bare := config.BareName(value)
	function := name
	if object, _ := value.(config.Dict); object["class_name"] == "MeanMetricWrapper" {
		settings, _ := object["config"].(config.Dict)
		name, _ = settings["name"].(string)
		function, bare = config.BareName(settings["fn"])
		var plain Mean
		rest := maps.Clone(settings)
		delete(rest, "fn")
		if err := config.Decode(rest, &plain); err != nil {
			return nil, fmt.Errorf("metric MeanMetricWrapper: %w", err)
		}
	}
	if !bare {
		return registry.Decode(value)
	}
	if asksForAccuracy(function) {
		return &Accuracy{Name: name}, nil
	}
	m, err := registry.Decode(function)
	if err != nil {
		loss, notALoss := config.DecodeValue[losses.Loss](function)
		if notALoss != nil {
			return nil, err
		}
		m = &MeanMetricWrapper{Of: loss}
	}
	if field := nameField(m); field.CanSet() {
		field.SetString(cmp.Or(name, function))
	}
	return m, nil
}

// A file has null for PerOutput, which here would mean the default.
const aggregationKey = "class_aggregation"

func encodeR2(m Metric) (config.Dict, error) {
	settings, err := config.Encode(m)
	if settings[aggregationKey] == string(PerOutput) {
		settings[aggregationKey] = nil
	}
	return settings, err
}

func decodeR2(settings config.Dict) (Metric, error) {
	if aggregation, given := settings[aggregationKey]; given && aggregation == nil {
		settings = maps.Clone(settings)
		settings[aggregationKey] = string(PerOutput)
	}
	m := &R2Score{}
	return m, config.Decode(settings, m)
}
