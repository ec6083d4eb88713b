package agreement

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// needKnownSizes are the cases that must refuse an axis of unknown size.
var needKnownSizes = []string{
	"AdaptiveAveragePooling1D/plain", "AdaptiveAveragePooling2D/plain", "AdaptiveAveragePooling2D/channels first", "AdaptiveAveragePooling3D/plain",
	"AdaptiveMaxPooling1D/plain", "AdaptiveMaxPooling2D/plain", "AdaptiveMaxPooling2D/channels first", "AdaptiveMaxPooling3D/plain",
	"SimpleRNN/masked", "GRU/no_bias", // These two are unrolled.
}

// TestLayersTakeVaryingSizes traces each layer with nothing known of the axes between the first and the last.
func TestLayersTakeVaryingSizes(t *testing.T) {
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		if c.In[0].Rank() < 3 || c.FixedBatch {
			return
		}
		weights, specs := unevenLayerWeights(t, c), c.specs()
		for _, spec := range specs {
			for axis := 1; axis < len(spec.Shape)-1; axis++ {
				spec.Shape[axis] = tf.Unknown
			}
		}
		forward := func(s *tf.Scope, feeds []*tf.Tensor) ([]*tf.Tensor, error) {
			inputs, args := c.bind(feeds)
			return layers.NewCall(s, false).ApplyWith(c.Layer, args, inputs...)
		}
		traced := tf.NewFunction(forward, tf.FunctionOptions{Inputs: specs})
		defer traced.Close()
		restartLayer(t, c.Layer, weights)
		got, tracedErr := traced.Call(nil, c.feeds()...)
		if slices.Contains(needKnownSizes, layers.ClassName(c.Layer)+"/"+c.Name) {
			expect.Error(t, tracedErr, "known size")
			return
		}
		restartLayer(t, c.Layer, weights)
		want, err := forward(nil, c.feeds())
		if err := errors.Join(tracedErr, err); err != nil {
			t.Fatal(err)
		}
		for i := range want {
			reference.Near(t, "output", got[i], want[i], layerTolerance)
		}
	})
}

func TestLayersNameWhatIsWrongWithTheirSettings(t *testing.T) {
	three := layers.Size{3}
	vector, steps, image := []int{4}, []int{5, 4}, []int{5, 5, 4}
	for _, c := range []struct {
		layer  layers.Layer
		inputs [][]int
		want   string
	}{
		{&layers.Conv2D{Kernel: three}, [][]int{image}, "Filters"},
		{&layers.Conv2D{Filters: 2, Kernel: three}, [][]int{steps}, "want rank 4"},
		{&layers.Conv2D{Filters: 2, Kernel: layers.Size{1, 2, 3}}, [][]int{image}, "one value for Kernel"},
		{&layers.Conv2D{Filters: 2, Kernel: layers.Size{}}, [][]int{image}, "one value for Kernel"},
		{&layers.Conv2D{Filters: 2, Kernel: layers.Size{6}}, [][]int{image}, "does not fit"},
		{&layers.Conv2D{Filters: 2, Kernel: three, Strides: layers.Size{0}}, [][]int{image}, "Strides"},
		{&layers.Conv2D{Filters: 2, Kernel: three, Padding: layers.Causal}, [][]int{image}, "one spatial axis"},
		{&layers.Conv2D{Filters: 3, Kernel: three, Groups: 2}, [][]int{image}, "2 groups"},
		{&layers.Conv1D{Filters: 3, Kernel: three}, [][]int{{5, tf.Unknown}}, "known size"},
		{&layers.Conv2DTranspose{Filters: 2, Kernel: three, OutputPadding: layers.Size{1}}, [][]int{image}, "OutputPadding"},
		{&layers.MaxPooling2D{Padding: layers.Causal}, [][]int{image}, "Padding"},
		{&layers.AdaptiveMaxPooling1D{Output: three}, [][]int{{tf.Unknown, 4}}, "known size"},
		{&layers.Cropping1D{Cropping: layers.Margins{{2, 3}}}, [][]int{steps}, "leaves nothing"},
		{&layers.ZeroPadding2D{Padding: layers.Margins{{-1, 0}}}, [][]int{image}, "margins from 0"},
		{&layers.UpSampling2D{Size: layers.Size{1 << 30}}, [][]int{image}, "at most"},
		{&layers.Conv2D{Filters: 2, Kernel: three, Strides: three, Dilation: three}, [][]int{image}, "Strides or Dilation"},
		{&layers.Permute{Dims: []int{0, 1}}, [][]int{steps}, "from 1 to 2"},
		{&layers.Add{}, [][]int{vector, {3}}, "Add"},
		{&layers.Subtract{}, [][]int{vector}, "want 2 inputs"},
		{&layers.Concatenate{}, [][]int{steps, {4, 4}}, "only along axis 2"},
		{&layers.Concatenate{Axis: new(3)}, [][]int{steps, steps}, "axes of shape"},
		{&layers.Dot{Axes: []int{1, 2}}, [][]int{steps, steps}, "of one size"},
		{&layers.LayerNormalization{Axes: []int{1, -2}}, [][]int{steps}, "distinct axes"},
		{&layers.LayerNormalization{Axes: []int{}}, [][]int{steps}, "at least one axis"},
		{&layers.RMSNormalization{Axes: []int{1}}, [][]int{steps}, "last axes"},
		{&layers.GroupNormalization{}, [][]int{image}, "32 groups"},
		{&layers.SpectralNormalization{Layer: &layers.ReLU{}}, [][]int{vector}, "no weight named kernel"},
		{&layers.PReLU{SharedAxes: []int{2}}, [][]int{vector}, "axes of shape"},
		{&layers.GaussianDropout{Rate: 1}, [][]int{vector}, "below 1"},
		{&layers.EinsumDense{Equation: "ab,bc", OutputShape: vector}, [][]int{vector}, "want an equation"},
		{&layers.EinsumDense{Equation: "ab,bc->ac", OutputShape: vector}, [][]int{steps}, "rank 3"},
		{&layers.EinsumDense{Equation: "ab,bc->ac", OutputShape: steps}, [][]int{vector}, "OutputShape"},
		{&layers.EinsumDense{Equation: "ab,bc->ac", OutputShape: vector, BiasAxes: "b"}, [][]int{vector}, "BiasAxes"},
		{&layers.LSTM{}, [][]int{steps}, "Units"},
		{&layers.LSTM{Units: 2}, [][]int{vector}, "rank 3"},
		{&layers.GRU{Units: 2, Stateful: true}, [][]int{steps}, "known batch size"},
		{&layers.GRU{Units: 2, Unroll: true}, [][]int{{tf.Unknown, 4}}, "Unroll"},
		{&layers.RNN{Cell: &layers.Dense{Units: 2}}, [][]int{steps}, "is no cell"},
		{&layers.Bidirectional{Layer: &layers.Dense{Units: 2}}, [][]int{steps}, "want a recurrent layer"},
		{&layers.Bidirectional{Layer: &layers.GRU{Units: 2}, BackwardLayer: &layers.GRU{Units: 2}}, [][]int{steps}, "just one"},
		{&layers.ConvLSTM1D{Filters: 2, Kernel: layers.Size{6}}, [][]int{image}, "does not fit"},
		{&layers.Attention{}, [][]int{steps}, "a query, a value"},
		{&layers.MultiHeadAttention{NumHeads: 1, KeyDim: 1}, [][]int{steps}, "a query, a value"},
		{&layers.MultiHeadAttention{NumHeads: 1, KeyDim: 1}, [][]int{steps, steps, {3, 4}}, "as many keys as values"},
		{&layers.MultiHeadAttention{NumHeads: 1, KeyDim: 1, AttentionAxes: []int{2}}, [][]int{steps, steps}, "AttentionAxes"},
		{&layers.GroupQueryAttention{HeadDim: 1, NumQueryHeads: 3, NumKeyValueHeads: 2}, [][]int{steps, steps}, "multiple"},
	} {
		var inputs []*tf.Tensor
		for _, dims := range c.inputs {
			inputs = append(inputs, keras.Input(dims...))
		}
		if err := layers.Apply(c.layer, inputs...).Err(); !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %v: got %v, want an error about %q", layers.ClassName(c.layer), c.inputs, err, c.want)
		}
	}
}

// TestLayersSurviveInputsOfAnyRankAndNumber wants a result or an error, and no panic.
func TestLayersSurviveInputsOfAnyRankAndNumber(t *testing.T) {
	scalar, vector, steps := floatBatch(), floatBatch(2), floatBatch(2, 3, 4)
	for _, inputs := range [][]*tf.Tensor{
		{}, {nil}, {scalar}, {vector}, {steps}, {floatBatch(2, 0, 0, 0)}, {floatBatch(1, 1, 1, 1, 1, 1)}, {tf.FromSlice([]string{"a", "b"}, 1, 1, 2)},
		{steps, nil}, {scalar, scalar}, {steps, vector}, {steps, steps, nil}, {steps, steps, steps, steps},
	} {
		seen := map[string]bool{}
		for _, c := range allLayerCases() {
			if class := layers.ClassName(c.Layer); !seen[class] {
				seen[class] = true
				if outputs, err := layers.NewCall(nil, true).ApplyWith(c.Layer, nil, inputs...); err == nil && len(outputs) == 0 {
					t.Errorf("%s gave neither a result nor an error", class)
				}
				_ = c.Layer.Close()
			}
		}
	}
}

// The spread of first weights depends on which axes of a kernel count as inputs, which no other test sees.
func TestLayersStartFromWeightsLikeThoseOfKeras(t *testing.T) {
	steps, image := floatBatch(1, 2, 48), floatBatch(1, 3, 3, 48)
	for _, c := range []layerCase{
		{Layer: &layers.Conv2D{Filters: 16, Kernel: layers.Size{3}, Groups: 2}, In: layerInputs(image)},
		{Layer: &layers.Conv2DTranspose{Filters: 16, Kernel: layers.Size{3}, KernelInitializer: initializers.HeUniform{}}, In: layerInputs(image)},
		{Layer: &layers.SeparableConv2D{Filters: 16, Kernel: layers.Size{3}, DepthMultiplier: 4}, In: layerInputs(image)},
		{Layer: &layers.STFTSpectrogram{FrameLength: 12, Window: initializers.Blackman, Periodic: true}, In: layerInputs(floatBatch(1, 12, 1))},
		{Layer: &layers.STFTSpectrogram{FrameLength: 12, NoScaling: true}, In: layerInputs(floatBatch(1, 12, 1))},
		{Layer: &layers.EinsumDense{Equation: "abc,dce->abde", OutputShape: []int{2, 4, 16}}, In: layerInputs(steps)},
		{Layer: &layers.MultiHeadAttention{NumHeads: 4, KeyDim: 16}, In: layerInputs(steps, steps)},
		{Layer: &layers.GroupQueryAttention{NumQueryHeads: 4, NumKeyValueHeads: 2, HeadDim: 16}, In: layerInputs(steps, steps)},
	} {
		t.Run(layers.ClassName(c.Layer), func(t *testing.T) {
			defer c.Layer.Close()
			base := layers.BaseOf(c.Layer)
			if err := errors.Join(layers.Apply(c.Layer, c.In...).Err(), base.Initialize(1)); err != nil {
				t.Fatal(err)
			}
			weights, err := base.Weights()
			if err != nil {
				t.Fatal(err)
			}
			reference.Call(t, layerScript, "same_first_weights", layerRequest(t, c, weights), nil)
		})
	}
}

func TestLayersReadTheConfigsOfKeras2(t *testing.T) {
	var cases []struct {
		Config          string
		Weights, Inputs []*tf.Tensor
		Output          *tf.Tensor
	}
	reference.Call(t, "testdata/layers_keras2.py", "cases", nil, &cases)
	for _, c := range cases {
		layer := decodeLayer(t, c.Config)
		t.Run(layers.ClassName(layer), func(t *testing.T) {
			defer layer.Close()
			if err := layers.Apply(layer, c.Inputs...).Err(); err != nil {
				t.Fatal(err)
			}
			restartLayer(t, layer, c.Weights)
			reference.Near(t, "output", layers.Apply(layer, c.Inputs...), c.Output, layerTolerance)
		})
	}
}
