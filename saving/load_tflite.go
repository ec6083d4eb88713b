package saving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/lite"
	"github.com/tfgopher/tfgopher/internal/engine/lite/pool"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/tf"
)

// tfliteFile returns the .tflite file that path stands for, or "" if it stands for another
// kind of model. A folder stands for the only such file in it, unless it is a SavedModel.
func tfliteFile(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		if filecheck.NamesTFLiteFile(path) || filecheck.DetectPath(path) == filecheck.TFLite {
			return path, nil
		}
		return "", nil
	}
	var names []string
	entries, _ := os.ReadDir(path) // Reading it as a SavedModel fails likewise.
	for _, entry := range entries {
		if filecheck.NamesTFLiteFile(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	switch {
	case modelFile(path) != "":
	case len(names) == 1:
		return filepath.Join(path, names[0]), nil
	case len(names) > 1:
		return "", tf.Errorf(tf.InvalidArgument, "%s holds several models, %s; expected one", path, listOf(names))
	case filecheck.NamesTFLiteFile(path):
		return path, nil // Reading it explains.
	}
	return "", nil
}

func readTFLite(path string) (_ *tflite.Model, err error) {
	defer func() { err = filecheck.ExplainPath(path, filecheck.TFLite, err) }()
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > tflite.MaxFileBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is 2 GiB", info.Size())
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(file) < tflite.MagicBytes {
		return nil, io.ErrUnexpectedEOF
	}
	return tflite.Read(file)
}

func loadIfTFLite(ctx context.Context, path string) (m *Model, is bool, err error) {
	file, err := tfliteFile(path)
	if file != "" {
		m, err = loadTFLite(ctx, file)
	}
	return m, file != "" || err != nil, err
}

func loadTFLite(ctx context.Context, path string) (*Model, error) {
	file, err := readTFLite(path)
	if err != nil {
		return nil, err
	}
	if err := checkBuiltin(file.Subgraphs); err != nil {
		return nil, tf.Errorf(tf.Unimplemented, "%s: %w", path, err)
	}
	if err := litert.Load(); err != nil {
		return nil, tf.Errorf(tf.FailedPrecondition, "%s: %w", path, err)
	}
	m, runnable := &Model{lifetime: &lifetime{}, isTFLite: true}, &tflite.Model{Subgraphs: file.Subgraphs}
	var working []*Signature
	for _, entry := range file.EntryPoints() {
		sig := tfliteSignature(m.lifetime, file, entry)
		if m.signatures = append(m.signatures, sig); sig.err == nil {
			working, runnable.Signatures = append(working, sig), append(runnable.Signatures, entry)
		}
	}
	slices.SortFunc(m.signatures, func(a, b *Signature) int { return strings.Compare(a.key, b.key) })
	if len(working) == 0 {
		return m, nil
	}
	p, err := pool.New(runnable, pool.Options{})
	if err != nil {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: %w", path, err)
	}
	m.own(p.Close)
	runtime.AddCleanup(m.lifetime, func(p *pool.Pool) { go p.Close() }, p)
	for i, sig := range working {
		sig.run = tfliteCall{p, i, sig.outputs}.run
	}
	if err := ctx.Err(); err != nil {
		return nil, m.abandon(err)
	}
	return m, nil
}

// A tfliteCall runs one signature of a .tflite file.
type tfliteCall struct {
	pool    *pool.Pool
	index   int
	outputs []tf.Spec
}

func (c tfliteCall) run(scope *engine.Scope, arguments []*engine.Tensor) (results []*engine.Tensor, err error) {
	if scope.Tracing() || scope.Taping() {
		return nil, tf.Errorf(tf.Unimplemented, "a .tflite model runs in LiteRT, so it cannot be traced or differentiated; load the SavedModel that it was made from")
	}
	ctx := scope.Context()
	err = lite.ViewAll(arguments, func(inputs []pool.Tensor) error {
		err := c.pool.Run(ctx, c.index, inputs, func(outputs []pool.Tensor) error {
			for i, output := range outputs {
				results = append(results, engine.FromBytes(engine.DType(c.outputs[i].DType), output.Shape, output.Data))
				if err := results[i].Err(); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, ctx.Err()) {
			return tf.Errorf(tf.InvalidArgument, "%w", err)
		}
		return base.Wrap(err)
	})
	return results, err
}
