package main

import (
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// kerasSignature is the key of the one signature that a Keras file has.
const kerasSignature = "predict"

var kerasFormat = modelFormat{
	open: func(ctx context.Context, path string, flags modelFlags) (model, error) {
		m, err := openKeras(ctx, path, flags.keras)
		if err != nil {
			return nil, err
		}
		if err := m.SetEngine(flags.engine.Engine, flags.engine.Quantize); err != nil {
			return nil, errors.Join(err, m.Close())
		}
		return m, nil
	},
	inspect: inspectKeras,
}

type kerasModel struct{ *keras.Model }

func openKeras(ctx context.Context, path string, flags kerasflags.Files) (kerasModel, error) {
	m, err := flags.Load(ctx, path, keras.LoadOptions{NoCompile: true})
	return kerasModel{m}, err
}

func (m kerasModel) signature(key string) (signature, error) {
	if key != "" && key != kerasSignature && key != saving.DefaultSignature {
		return nil, tf.Errorf(tf.NotFound, "the model has no signature %q; a Keras file has just %q", key, kerasSignature)
	}
	return m.Signature(), nil
}

// inspectKeras counts a model's layers in place of ops, and names its variables after them.
func inspectKeras(ctx context.Context, path string, flags modelFlags) ([]summary, error) {
	m, err := openKeras(ctx, path, flags.keras)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	graph := saving.Summary{
		Signatures: []saving.SignatureSummary{{
			Key: kerasSignature, Inputs: m.Signature().Inputs(), Outputs: m.Signature().Outputs(),
			BatchErr: errors.New("only a SavedModel is analysed, so export the model and inspect that"),
		}},
		Ops: map[string]int{},
	}
	seen := map[*tf.Variable]bool{}
	for _, layer := range m.Layers() {
		graph.Ops[layers.ClassName(layer)]++
		for _, v := range layers.BaseOf(layer).Variables() {
			if name := layers.BaseOf(layer).Name + "/" + v.Name(); !seen[v] {
				graph.Variables = append(graph.Variables, tf.Spec{Name: name, DType: v.DType(), Shape: v.Shape()})
			}
			seen[v] = true
		}
	}
	return []summary{{graph, m.Lambdas()}}, nil
}
