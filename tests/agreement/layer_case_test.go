package agreement

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A layerCase is one layer in one setting, with a batch to run it on.
// TestLayersAgreeWithKeras says what it goes through.
type layerCase struct {
	Name  string       // tells it from the other cases of its class
	Layer layers.Layer // not built yet
	In    []*tf.Tensor // see floatBatch, idBatch and maskedBatch
	Args  layers.Args  // tensors among them count as inputs

	Prepare       func(t *testing.T, layer layers.Layer) // runs first, for Adapt
	Random        bool                                   // in training, so it is compared by its statistics
	PerBatch      bool                                   // what is random is drawn once for a batch
	FixedBatch    bool                                   // the layer needs to know the batch size
	No16Bit       string                                 // why the layer cannot compute in 16 bits
	DynamicOutput bool                                   // the values decide the shape of an output
}

// layerFamilies has a function from each layer_cases_*_test.go, which makes new layers at each call.
var layerFamilies []func() []layerCase

func addLayerCases(family func() []layerCase) { layerFamilies = append(layerFamilies, family) }

func allLayerCases() (cases []layerCase) {
	for _, family := range layerFamilies {
		cases = append(cases, family()...)
	}
	return cases
}

// forEachLayerCase runs a subtest named Class/Name for each case, with its layer prepared.
func forEachLayerCase(t *testing.T, test func(t *testing.T, c layerCase)) {
	for _, c := range allLayerCases() {
		t.Run(layers.ClassName(c.Layer)+"/"+c.Name, func(t *testing.T) {
			if c.Prepare != nil {
				c.Prepare(t, c.Layer)
			}
			defer c.Layer.Close()
			test(t, c)
		})
	}
}

// floatBatch returns normal values that depend on the shape alone.
func floatBatch(dims ...int) *tf.Tensor { return floatBatches(dims)[0] }

// floatBatches returns inputs of the given shapes, all with other values.
func floatBatches(shapes ...[]int) (batches []*tf.Tensor) {
	for i, dims := range shapes {
		batches = append(batches, reference.Normal(int64(100+i), tf.Float32, dims...))
	}
	return batches
}

// idBatch returns int32 values from 0 up to but without limit.
func idBatch(limit int, dims ...int) *tf.Tensor {
	return reference.Uniform(7, tf.Int32, 0, float64(limit), dims...)
}

// stepMask has a row for each sample, in which "1" is a step that counts and "0" one that is hidden.
func stepMask(rows ...string) *tf.Tensor {
	var keep []bool
	for _, row := range rows {
		for _, step := range row {
			keep = append(keep, step == '1')
		}
	}
	return tf.FromSlice(keep, len(rows), -1)
}

// maskedBatch gives x the mask that stepMask makes.
func maskedBatch(x *tf.Tensor, rows ...string) *tf.Tensor {
	return layers.WithMask(x, stepMask(rows...))
}

// layerInputs is short for a list of tensors.
func layerInputs(inputs ...*tf.Tensor) []*tf.Tensor { return inputs }

// mapTensors replaces each tensor of the inputs and arguments, always in the same order.
func (c layerCase) mapTensors(f func(*tf.Tensor) *tf.Tensor) ([]*tf.Tensor, layers.Args) {
	each := func(list []*tf.Tensor) (mapped []*tf.Tensor) {
		for _, x := range list {
			mapped = append(mapped, f(x))
		}
		return mapped
	}
	inputs, args := each(c.In), maps.Clone(c.Args)
	for _, name := range slices.Sorted(maps.Keys(args)) {
		switch arg := args[name].(type) {
		case *tf.Tensor:
			args[name] = f(arg)
		case []*tf.Tensor:
			args[name] = each(arg)
		}
	}
	return inputs, args
}

// feeds lists all tensors of the case, each followed by its mask if it has one.
func (c layerCase) feeds() (feeds []*tf.Tensor) {
	c.mapTensors(func(x *tf.Tensor) *tf.Tensor {
		if feeds = append(feeds, x); layers.MaskOf(x) != nil {
			feeds[len(feeds)-1] = layers.WithMask(x, nil)
			feeds = append(feeds, layers.MaskOf(x))
		}
		return x
	})
	return feeds
}

// bind is the inverse of feeds, for tensors that stand in for them.
func (c layerCase) bind(feeds []*tf.Tensor) ([]*tf.Tensor, layers.Args) {
	return c.mapTensors(func(original *tf.Tensor) (x *tf.Tensor) {
		if x, feeds = feeds[0], feeds[1:]; layers.MaskOf(original) != nil {
			x, feeds = layers.WithMask(x, feeds[0]), feeds[1:]
		}
		return x
	})
}

// specs describes the feeds, with an unknown batch size where the layer allows it.
func (c layerCase) specs() (specs []tf.Spec) {
	for i, x := range c.feeds() {
		shape := slices.Clone(x.Shape())
		if !c.FixedBatch {
			shape[0] = tf.Unknown
		}
		specs = append(specs, tf.Spec{Name: fmt.Sprint("x", i), DType: x.DType(), Shape: shape})
	}
	return specs
}
