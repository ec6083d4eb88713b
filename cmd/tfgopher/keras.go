package main

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// kerasSignature is the key of the one signature that a Keras file has.
const kerasSignature = "predict"

var kerasFormat = modelFormat{
	open:    func(ctx context.Context, path string, _ modelFlags) (model, error) { return openKeras(ctx, path) },
	inspect: inspectKeras,
}

// A kerasModel is a model and also its one signature.
type kerasModel struct {
	*keras.Model
	inputs, outputs []tf.Spec
}

func openKeras(ctx context.Context, path string) (kerasModel, error) {
	m, err := keras.LoadWith(ctx, path, keras.LoadOptions{NoCompile: true})
	if err != nil {
		return kerasModel{}, err
	}
	inputs, outputs := m.Specs()
	if len(inputs) == 1 {
		inputs[0].Name = "input"
	}
	if len(outputs) == 1 {
		outputs[0].Name = "output"
	}
	// As in Python, a batch may have another size than the one that the model was built with.
	for _, spec := range slices.Concat(inputs, outputs) {
		if len(spec.Shape) > 0 {
			spec.Shape[0] = tf.Unknown
		}
	}
	return kerasModel{m, inputs, outputs}, nil
}

func (m kerasModel) signature(key string) (signature, error) {
	if key != "" && key != kerasSignature && key != saving.DefaultSignature {
		return nil, tf.Errorf(tf.NotFound, "the model has no signature %q; a Keras file has just %q", key, kerasSignature)
	}
	return m, nil
}

func (m kerasModel) Inputs() []tf.Spec  { return m.inputs }
func (m kerasModel) Outputs() []tf.Spec { return m.outputs }

func (m kerasModel) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	var arrays []*tf.Tensor
	for _, spec := range m.inputs {
		if inputs[spec.Name] == nil {
			return nil, tf.Errorf(tf.InvalidArgument, "the input %q is missing", spec.Name)
		}
		arrays = append(arrays, inputs[spec.Name])
	}
	results, err := m.PredictDataset(ctx, data.FromTensors(arrays...), keras.PredictOptions{})
	outputs := tf.Named{}
	for i, y := range results {
		outputs[m.outputs[i].Name] = y
	}
	return outputs, err
}

// inspectKeras counts a model's layers in place of ops, and names its variables after them.
func inspectKeras(ctx context.Context, path string) ([]saving.Summary, error) {
	m, err := openKeras(ctx, path)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	summary := saving.Summary{
		Signatures: []saving.SignatureSummary{{Key: kerasSignature, Inputs: m.inputs, Outputs: m.outputs}},
		Ops:        map[string]int{},
	}
	seen := map[*tf.Variable]bool{}
	for _, layer := range m.Layers() {
		summary.Ops[layers.ClassName(layer)]++
		for _, v := range layers.BaseOf(layer).Variables() {
			if name := layers.BaseOf(layer).Name + "/" + v.Name(); !seen[v] {
				summary.Variables = append(summary.Variables, tf.Spec{Name: name, DType: v.DType(), Shape: v.Shape()})
			}
			seen[v] = true
		}
	}
	return []saving.Summary{summary}, nil
}
