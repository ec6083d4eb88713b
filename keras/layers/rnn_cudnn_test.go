package layers

import (
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/tf"
)

var cuDNNInput = tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 5, 2}}

// builtCell builds an LSTM or a GRU, and returns the cell that its calls run on.
func builtCell(t *testing.T, layer Layer) *gatedCell {
	t.Helper()
	if err := Build(layer, cuDNNInput); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = layer.Close() })
	effective := layer.base().built().Sublayers[0].Layer.base().built().effective
	if cell, ok := effective.(*LSTMCell); ok {
		return &cell.gatedCell
	}
	return &effective.(*GRUCell).gatedCell
}

func TestWeightsArePackedForCuDNNAsKerasDoes(t *testing.T) {
	for _, layer := range []Layer{&LSTM{Units: 3}, &GRU{Units: 3}} {
		cell := builtCell(t, layer)
		var weights []*tf.Tensor
		for i, v := range layer.base().Variables() {
			weights = append(weights, reference.Normal(int64(i), tf.Float32, v.Shape()...))
		}
		if err := layer.base().SetWeights(weights); err != nil {
			t.Fatal(err)
		}
		var want *tf.Tensor
		reference.Call(t, "testdata/cudnn.py", "packed_weights", map[string]any{"name": ClassName(layer), "weights": weights}, &want)
		reference.Near(t, ClassName(layer), cell.cuDNNWeights(NewCall(nil, false)), want, 0)
	}
}

// Tracing needs no kernel, so the cell is simply told where its weights are.
func TestCuDNNIsChosenOnlyWhereItFits(t *testing.T) {
	for name, c := range map[string]struct {
		layer                          Layer
		onCPU, inference, local, wants bool
	}{
		"LSTM":              {layer: &LSTM{Units: 3, ReturnState: true, Dropout: 0.5}, wants: true},
		"GRU":               {layer: &GRU{Units: 3, GoBackwards: true}, wants: true},
		"CPU":               {layer: &LSTM{Units: 3}, onCPU: true},
		"export":            {layer: &LSTM{Units: 3}, inference: true},
		"prediction":        {layer: &LSTM{Units: 3}, inference: true, local: true, wants: true},
		"refused":           {layer: &LSTM{Units: 3, NoCuDNN: true}},
		"unrolled":          {layer: &LSTM{Units: 3, Unroll: true}},
		"no bias":           {layer: &LSTM{Units: 3, NoBias: true}},
		"activation":        {layer: &LSTM{Units: 3, Activation: activations.ReLU}},
		"recurrent dropout": {layer: &GRU{Units: 3, RecurrentDropout: 0.5}},
		"reset before":      {layer: &GRU{Units: 3, ResetBefore: true}},
	} {
		setFlag(c.layer, "ReturnSequences", true)
		builtCell(t, c.layer).onGPU = func() bool { return !c.onCPU }
		specs := []tf.Spec{cuDNNInput, {DType: tf.Bool, Shape: cuDNNInput.Shape[:2]}}
		trace, err := engine.Trace("step", bridge.UnwrapSpecs(specs), func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
			if c.local {
				s.KeepLocal()
			}
			tape := gradients.NewTape((*tf.Scope)(s))
			defer tape.Close()
			outputs, err := NewCall(tape.Scope(), !c.inference).ApplyWith(c.layer, Args{"mask": (*tf.Tensor)(in[1])}, (*tf.Tensor)(in[0]))
			if err != nil {
				return nil, err
			}
			if shape := outputs[0].Shape(); !shape.Equal(tf.Shape{tf.Unknown, 5, 3}) {
				t.Errorf("%s: the output has shape %v", name, shape)
			}
			_, err = tape.Gradient(outputs[0], gradients.Variables(c.layer.base().Variables())...)
			return nil, err
		})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		ops := map[string]bool{}
		for _, n := range trace.Nodes() {
			ops[n.Op] = true
		}
		if ops["CudnnRNNV3"] != c.wants || ops["CudnnRNNBackpropV3"] != c.wants {
			t.Errorf("%s: want cuDNN to be %v, got the ops %v", name, c.wants, ops)
		}
	}
}
