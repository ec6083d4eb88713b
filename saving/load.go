package saving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
)

// LoadOptions are the settings of [LoadWith] and [LoadFS].
type LoadOptions struct {
	// Tags choose among a SavedModel's graphs, and must be all the tags of one.
	// The default is the only graph, or else the one tagged "serve".
	Tags []string
	// Session runs a TensorFlow 2 model in a [Session] too, for code that feeds
	// and fetches tensors by their names in the graph.
	Session bool
	// Name is what errors call the root of the file system given to [LoadFS].
	Name string
	// Engine is what runs the signatures on a CPU.
	Engine Engine
	// Quantize, if it is tf.Int8, has LiteRT round the weights of products and convolutions
	// to 8 bits, with a scale for each channel. That is faster, and moves the answers.
	Quantize tf.DType
}

// Load is [LoadWith] with the default options.
func Load(ctx context.Context, path string) (*Model, error) {
	return LoadWith(ctx, path, LoadOptions{})
}

// LoadWith loads the SavedModel in the folder at path, or the frozen graph or
// .tflite model in the file at path. A folder may also hold one .tflite file in place of a SavedModel.
//
// It succeeds even if some signatures cannot run, so that the others can; see
// [Signature.Err]. A frozen graph gets one signature, with the keys
// "serving_default" and "predict". Its inputs are the placeholders, and its
// outputs are the nodes that nothing reads, each under its tensor's name.
//
// A load runs the model's own code for its tables. The end of ctx stops it as
// it stops [Signature.Predict], and has no effect on a model that is loaded.
func LoadWith(ctx context.Context, path string, options LoadOptions) (*Model, error) {
	return withEngine(options, func() (*Model, error) { return loadPath(ctx, path, options) })
}

func loadPath(ctx context.Context, path string, options LoadOptions) (*Model, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if m, is, err := loadIfTFLite(ctx, path); is {
		return m, err
	}
	dir, err := modelFolder(path)
	if err != nil {
		return nil, err
	}
	if _, err := tf.Devices(); err != nil { // or the model's files would get the blame
		return nil, err
	}
	if dir == "" {
		return loadFrozen(ctx, path)
	}
	// An export may swap the folder between two of our reads.
	const attempts = 10
	for range attempts {
		before, _ := os.Stat(dir)
		m, err := loadFolder(ctx, dir, options, nil)
		if after, _ := os.Stat(dir); after == nil || os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()) {
			return m, err
		}
		if err == nil {
			_ = m.Close()
		}
	}
	return nil, tf.Errorf(tf.Aborted, "%s changed during each of %d attempts to load it", dir, attempts)
}

// LoadFS loads the SavedModel or the one .tflite file at the root of fsys; use [fs.Sub] for one further
// down. TensorFlow reads only real files, so unless fsys is a view of a folder,
// like [os.DirFS], the model is copied to a temporary one. Its assets stay
// there until Close.
func LoadFS(ctx context.Context, fsys fs.FS, options LoadOptions) (*Model, error) {
	if fsys == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "LoadFS needs a file system")
	}
	if dir := folderOnDisk(fsys); dir != "" {
		return LoadWith(ctx, dir, options)
	}
	dir, err := os.MkdirTemp("", "tfgopher-model-")
	if err != nil {
		return nil, err
	}
	copied := &temporaryFolder{dir}
	runtime.AddCleanup(copied, func(f temporaryFolder) { f.remove() }, *copied)
	name := cmp.Or(options.Name, ".")
	if err := copyFolder(dir, fsys, "."); err != nil {
		copied.remove()
		return nil, fmt.Errorf("reading the model in %s: %w", name, err)
	}
	m, err := withEngine(options, func() (*Model, error) { return loadFolder(ctx, dir, options, copied) })
	if err != nil {
		copied.remove()
		return nil, filecheck.Rename(err, dir, name)
	}
	m.own(copied.remove)                                  // This holds the pointer, and so keeps the collector away.
	_ = os.RemoveAll(filepath.Join(dir, variablesFolder)) // Close tries again.
	return m, nil
}

// A temporaryFolder lasts until its model is closed, or neither a model nor an asset holds it.
type temporaryFolder struct{ dir string }

func (f *temporaryFolder) remove() { _ = os.RemoveAll(f.dir) }

func loadFolder(ctx context.Context, dir string, options LoadOptions, copied *temporaryFolder) (*Model, error) {
	if m, is, err := loadIfTFLite(ctx, dir); is {
		return m, err
	}
	graphs, err := readMetaGraphs(dir)
	if err != nil {
		return nil, err
	}
	meta, available := chooseMetaGraph(graphs, options.Tags)
	if meta == nil {
		return nil, tf.Errorf(tf.NotFound, "%s has no graph with the tags %q; its tag sets are %s",
			dir, cmp.Or(tagSet(options.Tags), serveTag), listOf(available))
	}
	graphdef.ClearDevices(meta.GraphDef)
	assets, err := findAssets(dir, meta, copied)
	if err != nil {
		return nil, err
	}
	attached, err := readAttachments(dir, meta)
	if err != nil {
		return nil, err
	}
	m, err := loadSource(ctx, &source{dir: dir, meta: meta, index: graphdef.NewIndex(meta.GraphDef), assets: assets}, options)
	if err == nil {
		m.attachments = attached
	}
	return m, err
}

func loadSource(ctx context.Context, source *source, options LoadOptions) (*Model, error) {
	reason := "it is a TensorFlow 1 graph"
	if options.Session {
		reason = "it was loaded with LoadOptions.Session"
	} else if len(source.meta.ObjectGraphDef.GetNodes()) > 0 {
		m, err := loadObjects(ctx, source)
		unsupported, ok := errors.AsType[needsSession](err)
		if !ok {
			return m, err
		}
		reason = string(unsupported)
	}
	return loadGraph(ctx, source, reason)
}
