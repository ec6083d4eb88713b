package tests

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// A store is a way to keep a model's weights on disk.
type store struct {
	name  string // of the file or folder
	write func(m *keras.Model, ctx context.Context, path string) error
	// read sets the weights of a model like the one that was written.
	read func(m *keras.Model, ctx context.Context, path string) error
}

var modelStores = []store{
	{"saved_model", (*keras.Model).Export, func(m *keras.Model, ctx context.Context, path string) error {
		loaded, err := saving.Load(ctx, path)
		if err != nil {
			return err
		}
		defer loaded.Close()
		var weights []*tf.Tensor
		for _, v := range loaded.Variables() {
			weights = append(weights, v.Read(nil))
		}
		return m.SetWeights(weights)
	}},
	{"model.keras", (*keras.Model).Save, func(m *keras.Model, ctx context.Context, path string) error {
		loaded, err := keras.Load(ctx, path)
		if err != nil {
			return err
		}
		defer loaded.Close()
		weights, err := loaded.Weights()
		if err != nil {
			return err
		}
		return m.SetWeights(weights)
	}},
	{"model.weights.h5", (*keras.Model).SaveWeights, func(m *keras.Model, ctx context.Context, path string) error {
		return m.LoadWeights(ctx, path)
	}},
	{"checkpoint", func(m *keras.Model, ctx context.Context, path string) error {
		return saving.WriteCheckpoint(ctx, path, numberedWeights(m))
	}, func(m *keras.Model, ctx context.Context, path string) error {
		checkpoint, err := saving.OpenCheckpoint(ctx, path)
		if err != nil {
			return err
		}
		return checkpoint.Restore(ctx, numberedWeights(m))
	}},
}

// backupStore calls the hooks as Fit would, without the training between them.
var backupStore = store{"training.backup", func(m *keras.Model, ctx context.Context, path string) error {
	return callBackupHook(ctx, m, path, func(h callbacks.Hooks) callbacks.Hook { return h.EpochEnd })
}, func(m *keras.Model, ctx context.Context, path string) error {
	return callBackupHook(ctx, m, path, func(h callbacks.Hooks) callbacks.Hook { return h.Begin })
}}

func callBackupHook(ctx context.Context, m *keras.Model, path string, pick func(callbacks.Hooks) callbacks.Hook) error {
	run := &callbacks.Run{State: layers.BaseOf(m).Variables(), Epochs: 1}
	hooks, err := callbacks.BackupAndRestore{Dir: filepath.Dir(path)}.Start(ctx, run)
	if err != nil {
		return err
	}
	return pick(hooks)(ctx, run)
}

func numberedWeights(m *keras.Model) map[string]*tf.Variable {
	named := map[string]*tf.Variable{}
	for i, v := range layers.BaseOf(m).Variables() {
		named[fmt.Sprint("weight", i)] = v
	}
	return named
}
