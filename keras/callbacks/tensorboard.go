package callbacks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// TensorBoard writes logs for TensorBoard under Keras's tags, such as
// "epoch_loss", into the folders train and validation of Dir.
type TensorBoard struct {
	_ compat.Growable

	// Dir is "logs" by default.
	Dir string
	// Every, if set, also writes "batch_loss" and so on, after every so many steps.
	Every int
	// HistogramEvery, if set, writes a histogram of each weight every so many epochs.
	HistogramEvery int
}

// Start implements [Callback].
func (c TensorBoard) Start(_ context.Context, run *Run) (Hooks, error) {
	if run.Follower {
		return Hooks{}, nil
	}
	dir := cmp.Or(c.Dir, "logs")
	train, validation := &eventFile{dir: filepath.Join(dir, "train")}, &eventFile{dir: filepath.Join(dir, "validation")}
	hooks := Hooks{Every: c.Every, EpochEnd: func(_ context.Context, run *Run) error {
		values, err := c.epochValues(run)
		if err != nil {
			return err
		}
		if err := train.write(int64(run.Epoch), values); err != nil {
			return err
		}
		return validation.write(int64(run.Epoch), scalars("epoch_", run.Logs, true))
	}}
	if c.Every > 0 {
		hooks.StepEnd = func(_ context.Context, run *Run) error {
			steps, err := optimizers.Steps(run.Optimizer)
			if err != nil {
				return fmt.Errorf("TensorBoard.Every counts the steps of the compiled optimizer: %w", err)
			}
			return train.write(steps, scalars("batch_", run.Logs, false))
		}
	}
	return hooks, train.create()
}

func (c TensorBoard) epochValues(run *Run) ([]*tfpb.Summary_Value, error) {
	logs := maps.Clone(run.Logs)
	if _, logged := logs[rateLog]; !logged && run.Optimizer != nil {
		rate, err := optimizers.LearningRate(run.Optimizer)
		if err != nil {
			return nil, err
		}
		logs[rateLog] = rate
	}
	values := scalars("epoch_", logs, false)
	if c.HistogramEvery <= 0 || run.Epoch%c.HistogramEvery != 0 {
		return values, nil
	}
	var names naming.Set
	for _, v := range run.Model.Variables() {
		if !v.DType().IsFloat() {
			continue
		}
		numbers, err := readFloats(v)
		if err != nil {
			return nil, err
		}
		name := names.Take(v.Name())
		values = append(values, &tfpb.Summary_Value{Tag: tag(name + "/histogram"), Value: &tfpb.Summary_Value_Histo{Histo: histogram(numbers)}})
	}
	return values, nil
}

// tag mends a name, since protobuf refuses text that is not UTF-8.
func tag(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func readFloats(v *tf.Variable) ([]float64, error) {
	value := v.Read(nil)
	defer value.Close()
	wide := value.Cast(tf.Float64)
	defer wide.Close()
	return tf.Values[float64](wide)
}

// scalars picks the logs of validation, or else those of training.
func scalars(prefix string, logs map[string]float64, ofValidation bool) []*tfpb.Summary_Value {
	var values []*tfpb.Summary_Value
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		if plain, validation := strings.CutPrefix(name, "val_"); validation == ofValidation {
			values = append(values, &tfpb.Summary_Value{
				Tag: tag(prefix + plain), Value: &tfpb.Summary_Value_SimpleValue{SimpleValue: float32(logs[name])},
			})
		}
	}
	return values
}

// histogram counts the finite numbers in buckets of equal width.
func histogram(numbers []float64) *tfpb.HistogramProto {
	const buckets = 30
	numbers = slices.DeleteFunc(numbers, func(x float64) bool { return !finite(x) })
	if len(numbers) == 0 {
		return &tfpb.HistogramProto{}
	}
	h := &tfpb.HistogramProto{Min: slices.Min(numbers), Max: slices.Max(numbers), Num: float64(len(numbers)), Bucket: make([]float64, buckets)}
	width := h.Max/buckets - h.Min/buckets
	for i := range buckets {
		h.BucketLimit = append(h.BucketLimit, h.Min+width*float64(i+1))
	}
	for _, x := range numbers {
		bucket, _ := slices.BinarySearch(h.BucketLimit[:buckets-1], x)
		h.Bucket[bucket]++
		h.Sum, h.SumSquares = h.Sum+x, h.SumSquares+x*x
	}
	return h
}
