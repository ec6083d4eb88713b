// Package kerasformat lets a [serving.Manager] serve Keras files and pretrained models.
// It is a package apart, so that a program which serves only SavedModels does not link Keras.
package kerasformat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

// Format is a [serving.Format] for:
//
//   - hf://OWNER/NAME[@REVISION], or a folder like the hub's;
//   - a .keras or .h5 file, a folder with one such file, or an unzipped .keras file;
//   - a JSON architecture, whose weights Weights names;
//   - a SavedModel, which is served as usual unless it was exported from a pretrained model.
//
// A pretrained model in any of these forms takes text or images, as its [pretrained.Signature]
// does. Any other Keras model is served as its export would be, from a temporary folder.
type Format struct {
	// Progress shows downloads. The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
	// Weights and SavedModels are those of [keras.LoadOptions], for every Keras model that is served.
	Weights     string
	SavedModels map[string]string
}

// A layout is what a source's names say that it holds.
type layout struct {
	isSavedModel bool
	isPublished  bool
	kerasFiles   []string // relative to the source, which is "." itself
}

func layoutOf(source serving.Source) (l layout) {
	if source.FS == nil && hub.IsName(source.Path) {
		return layout{isPublished: true}
	}
	readDir := os.ReadDir
	if source.FS != nil {
		readDir = func(name string) ([]fs.DirEntry, error) { return fs.ReadDir(source.FS, name) }
	}
	entries, err := readDir(source.Path)
	if err != nil && (isKerasFile(source.Path) || filecheck.NamesJSONFile(source.Path)) {
		return layout{kerasFiles: []string{"."}}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	switch {
	case has("saved_model.pb"):
		l.isSavedModel = true
	case has("config.json") && (has("model.weights.h5") || has("model.weights.json")):
		l.kerasFiles = []string{"."}
	default:
		for _, entry := range entries {
			if isKerasFile(entry.Name()) && entry.Name() != "tf_model.h5" { // transformers' weights
				l.kerasFiles = append(l.kerasFiles, entry.Name())
			}
		}
		l.isPublished = has("config.json") && (l.kerasFiles == nil || has("model.safetensors"))
	}
	return l
}

func isKerasFile(name string) bool {
	return filecheck.NamesKerasFile(name) && !strings.HasSuffix(strings.ToLower(name), ".weights.h5")
}

// Holds implements [serving.Format].
func (Format) Holds(source serving.Source) bool {
	l := layoutOf(source)
	return l.isSavedModel || l.isPublished || l.kerasFiles != nil
}

// Load implements [serving.Format].
func (f Format) Load(ctx context.Context, source serving.Source, options saving.LoadOptions) (serving.Servable, error) {
	l := &loader{progress: f.Progress, keras: keras.LoadOptions{NoCompile: true, Weights: f.Weights, SavedModels: f.SavedModels}, options: options}
	servable, err := l.load(ctx, source)
	if err != nil {
		return serving.Servable{}, errors.Join(err, l.close())
	}
	servable.Close = l.close
	return servable, nil
}

// A loader loads one version, and keeps what is to be freed with it.
type loader struct {
	progress io.Writer
	options  saving.LoadOptions
	keras    keras.LoadOptions
	closers  []func() error
}

func (l *loader) close() (err error) {
	for _, closer := range slices.Backward(l.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (l *loader) tempDir() (string, error) {
	dir, remove, err := atomicfs.TempDir()
	if err == nil {
		l.closers = append(l.closers, func() error { remove(); return nil })
	}
	return dir, err
}

func (l *loader) load(ctx context.Context, source serving.Source) (serving.Servable, error) {
	found := layoutOf(source)
	switch {
	case found.isSavedModel:
		return l.loadSavedModel(ctx, source)
	case !found.isPublished && len(found.kerasFiles) != 1:
		return serving.Servable{}, tf.Errorf(tf.InvalidArgument, "%s must hold one Keras file, and has %.200q", source.Path, found.kerasFiles)
	}
	local, err := l.onDisk(source)
	if err != nil {
		return serving.Servable{}, err
	}
	if !found.isPublished {
		return l.loadKeras(ctx, filepath.Join(local, found.kerasFiles[0]))
	}
	m, err := pretrained.LoadWith(ctx, local, pretrained.LoadOptions{Engine: l.options.Engine, Quantize: l.options.Quantize, Progress: l.progress})
	if err != nil {
		return serving.Servable{}, err
	}
	l.closers = append(l.closers, m.Close)
	return servableOf(m), nil
}

// onDisk returns a path for a source, which it copies if it is in a file system of its own.
func (l *loader) onDisk(source serving.Source) (string, error) {
	if source.FS == nil {
		return source.Path, nil
	}
	dir, err := l.tempDir()
	if err != nil {
		return "", err
	}
	local := filepath.Join(dir, path.Base(source.Path))
	if info, err := fs.Stat(source.FS, source.Path); err == nil && info.IsDir() {
		files, err := fs.Sub(source.FS, source.Path)
		if err != nil {
			return "", err
		}
		return local, os.CopyFS(local, files)
	}
	file, err := source.FS.Open(source.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return local, atomicfs.WriteFile(local, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}

func (l *loader) loadSavedModel(ctx context.Context, source serving.Source) (_ serving.Servable, err error) {
	files := os.DirFS(source.Path)
	if source.FS != nil {
		if files, err = fs.Sub(source.FS, source.Path); err != nil {
			return serving.Servable{}, err
		}
	}
	saved, err := saving.LoadFS(ctx, files, l.options)
	if err != nil {
		return serving.Servable{}, err
	}
	l.closers = append(l.closers, saved.Close)
	servable, err := Format{}.FromSavedModel(saved)
	if err != nil {
		return serving.Servable{}, fmt.Errorf("%s: %w", source.Path, err)
	}
	return servable, nil
}

// FromSavedModel serves a loaded model, which takes text or images if it was exported from a pretrained one.
// [serving.Manager.PublishLive] calls it.
func (Format) FromSavedModel(saved *saving.Model) (servable serving.Servable, err error) {
	if m, err := pretrained.FromSavedModel(saved); err == nil {
		servable = servableOf(m)
	} else if !errors.Is(err, pretrained.ErrNotPretrained) {
		return servable, err
	}
	servable.Saved, servable.Close = saved, saved.Close
	return servable, nil
}

func (l *loader) loadKeras(ctx context.Context, file string) (serving.Servable, error) {
	network, err := keras.LoadWith(ctx, file, l.keras)
	if err != nil {
		return serving.Servable{}, err
	}
	m, err := pretrained.FromKeras(network)
	if errors.Is(err, pretrained.ErrNotPretrained) {
		return l.loadExport(ctx, network)
	}
	l.closers = append(l.closers, network.Close)
	if err == nil {
		err = errors.Join(network.SetEngine(l.options.Engine, l.options.Quantize), m.Backbone().SetEngine(l.options.Engine, l.options.Quantize))
	}
	if err != nil {
		return serving.Servable{}, fmt.Errorf("%s: %w", file, err)
	}
	return servableOf(m), nil
}

// loadExport serves a model, which it closes, as its export. So it has the same names whichever
// of the two a version is, and has a graph, from which the server proves that it can be batched.
func (l *loader) loadExport(ctx context.Context, network *keras.Model) (serving.Servable, error) {
	dir, err := l.tempDir()
	if dir = filepath.Join(dir, "export"); err == nil {
		err = export(ctx, network, dir)
	}
	if err = errors.Join(err, network.Close()); err != nil {
		return serving.Servable{}, fmt.Errorf("%s: %w", l.options.Name, err)
	}
	l.options.Tags = nil
	return l.loadSavedModel(ctx, serving.Source{Path: dir})
}

// export makes a model that was trained on a table take that table's columns.
func export(ctx context.Context, network *keras.Model, dir string) error {
	table, err := tabular.FromKeras(network)
	if errors.Is(err, tf.NotFound) {
		return network.Export(ctx, dir)
	} else if err != nil {
		return err
	}
	return table.Export(ctx, dir)
}
