package keras

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
)

// Save writes a .keras file, which [Load] and Python's keras.saving.load_model
// read: the layers, the weights, the compile settings and the optimizer's state.
// They are those of one step, even while the model trains. The file is replaced
// at once or not at all, and missing folders are made.
func (m *Model) Save(ctx context.Context, path string) error {
	if !strings.HasSuffix(path, ".keras") {
		return invalid("save %s: unknown format: the name must end in .keras; for weights alone use SaveWeights, and for a SavedModel use Export", path)
	}
	return m.write(ctx, path, true)
}

// SaveWeights is like Save for a .weights.h5 file, which holds the weights and the optimizer's state alone.
func (m *Model) SaveWeights(ctx context.Context, path string) error {
	if !strings.HasSuffix(path, ".weights.h5") {
		return invalid("save %s: unknown format: the name must end in .weights.h5", path)
	}
	return m.write(ctx, path, false)
}

// CheckSave returns the error that Save would give for a layer, an op or a setting that
// no file can hold, or for a path that cannot be written. For a name that ends in
// .weights.h5 it speaks for SaveWeights. It writes nothing: call it before a long training.
func (m *Model) CheckSave(path string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	whole := strings.HasSuffix(path, ".keras")
	if !whole && !strings.HasSuffix(path, ".weights.h5") {
		return invalid("save %s: unknown format: the name must end in .keras or .weights.h5", path)
	}
	snapshot, err := m.snapshot(whole)
	if err == nil {
		snapshot.Close()
		err = atomicfs.CheckFile(path)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

func (m *Model) write(ctx context.Context, path string, whole bool) error {
	if err := m.unmade(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	snapshot, err := m.snapshot(whole)
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	defer snapshot.Close()
	snapshot.Attachments = m.attached()
	return atomicfs.WriteFile(path, func(w io.Writer) error {
		if whole {
			return snapshot.WriteArchive(ctx, w)
		}
		return snapshot.WriteWeights(ctx, w)
	})
}

func (m *Model) snapshot(whole bool) (*modelfile.Snapshot, error) {
	if m.use() {
		defer m.inUse.RUnlock()
	}
	return modelfile.TakeSnapshot(m, m.compiledForFile(), whole)
}

// compiledForFile returns nil if the model is not compiled.
func (m *Model) compiledForFile() *modelfile.Compiled {
	c := m.compiled.Load()
	if c == nil {
		return nil
	}
	outputs := make([]modelfile.Output, len(m.graph.Outputs))
	for _, h := range c.heads {
		outputs[h.output] = modelfile.Output(h.OutputOptions)
	}
	return &modelfile.Compiled{Optimizer: c.options.Optimizer, Outputs: outputs, Eager: c.options.Eager, XLA: c.options.XLA, Trainable: c.trainable}
}
