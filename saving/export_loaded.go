package saving

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Export writes a TensorFlow 2 model again, with all of its signatures and the present
// values of its variables and tables. The folder is replaced as the function [Export]
// replaces it, and may be the one that the model came from.
//
// All else is copied from that folder, so Python finds the same functions and Keras the
// same layers. If the folder has changed or gone since the load, or the model was copied
// out of an [fs.FS], only the signatures and the attachments are written.
func (m *Model) Export(ctx context.Context, dir string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	if m.objects == nil {
		return tf.Errorf(tf.Unimplemented, "only a TensorFlow 2 SavedModel that runs without a session can be exported")
	}
	if holderOf(ctx, dir) == nil {
		if err := m.objects.exportCopy(ctx, dir); !errors.Is(err, errSourceChanged) {
			return err
		}
	}
	module := Module{Signatures: map[string]Endpoint{}, Variables: m.Variables(), Attachments: m.attachments}
	for _, sig := range m.signatures {
		function := tf.NewFunction(sig.callInOrder, tf.FunctionOptions{Inputs: append([]tf.Spec{}, sig.inputSpecs()...)})
		defer function.Close()
		module.Signatures[sig.key] = Endpoint{Function: function, Outputs: tensorlist.Names(sig.outputs)}
	}
	return Export(ctx, dir, module)
}

var errSourceChanged = errors.New("the model's folder has changed")

// A stamp tells whether a folder still holds the model that it once did.
type stamp struct {
	dir   string
	files []fs.FileInfo // nil for one that is absent
}

func stampOf(dir string) stamp {
	dir, _ = filepath.Abs(dir) // if that fails, so does Stat
	return stamp{dir, xslices.Map([]string{modelFile(dir), variablesPrefix(dir) + ".index"}, func(path string) fs.FileInfo {
		info, _ := os.Stat(path)
		return info
	})}
}

func (s stamp) matches(other stamp) bool {
	return s.files[0] != nil && slices.EqualFunc(s.files, other.files, func(a, b fs.FileInfo) bool {
		return a == nil && b == nil || a != nil && b != nil && os.SameFile(a, b) && a.ModTime().Equal(b.ModTime())
	})
}

// exportCopy copies the model's folder, with a new checkpoint.
func (l *objectLoader) exportCopy(ctx context.Context, dir string) error {
	l.exporting.Lock()
	defer l.exporting.Unlock()
	source := l.loaded.dir
	if !l.loaded.matches(stampOf(source)) {
		return errSourceChanged
	}
	values, err := later(l, l.liveValues)
	defer host.Close(values)
	if err != nil {
		return err
	}
	inPlace := l.loaded.matches(stampOf(dir))
	err = replaceFolder(ctx, dir, "a SavedModel", savedModelParts, func(staged string) error {
		err := cmp.Or(copyParts(staged, source), rewriteCheckpoint(ctx, variablesPrefix(staged), variablesPrefix(source), values))
		if !l.loaded.matches(stampOf(source)) {
			return errSourceChanged
		}
		return err
	})
	if err == nil && inPlace {
		l.loaded = stampOf(dir)
	}
	return err
}

// copyParts leaves out the checkpoint, and the fingerprint that covers it.
func copyParts(target, source string) error {
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		name := entry.Name()
		isPart := slices.ContainsFunc(savedModelParts, func(part string) bool {
			ok, _ := filepath.Match(part, name)
			return ok
		})
		if err == nil && isPart && name != variablesFolder && name != "fingerprint.pb" {
			err = copyTree(filepath.Join(target, name), os.DirFS(source), name)
		}
	}
	return err
}

// liveValues returns the variables, from one step, and the contents of tables, by their keys in the checkpoint.
func (l *objectLoader) liveValues() (tf.Named, error) {
	values := tf.Named{}
	var keys []string
	var variables []*tf.Variable
	for id, stored := range l.stored {
		for _, attribute := range stored.GetAttributes() {
			key, isKeys := strings.CutSuffix(attribute.CheckpointKey, "-keys")
			if r := l.resources[id]; r != nil && r.keys != 0 && (isKeys || l.checkpoint.has(key+"-keys")) {
				values[key+"-keys"], values[key+"-values"] = op.LookupTableExportV2(nil, (*tf.Tensor)(r.handle), r.keys, r.values)
			} else if handle := l.captures[id]; handle != nil && handle.Variable() != nil && attribute.Name == valueAttribute {
				keys, variables = append(keys, attribute.CheckpointKey), append(variables, (*tf.Variable)(handle.Variable()))
			}
		}
	}
	for i, value := range stepwise.Read(variables) {
		values[keys[i]] = value
	}
	return values, tensorlist.FirstError(slices.Collect(maps.Values(values)))
}

// rewriteCheckpoint adds what a checkpoint has besides to values, and writes them all.
func rewriteCheckpoint(ctx context.Context, target, source string, values tf.Named) error {
	if _, err := os.Stat(source + ".index"); errors.Is(err, fs.ErrNotExist) && len(values) == 0 {
		return nil
	}
	old, err := openCheckpoint(source)
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(old.index.Entries))
	for _, key := range keys {
		if values[key] == nil {
			if values[key], err = old.read(key); cmp.Or(err, ctx.Err()) != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
	}
	return saveTensors(target, keys, xslices.Map(keys, func(key string) *tf.Tensor { return values[key] }))
}
