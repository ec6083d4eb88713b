package modelfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

const (
	shardsEntry = "model.weights.json"
	maxShards   = 1000 // each is open during the load
)

// openFolder reads what Keras 3 writes with zipped=False.
func (f *File) openFolder(dir string) (err error) {
	if !filecheck.IsKerasFolder(dir) {
		return fmt.Errorf("%s: expected a Keras file, but this is a folder, with neither %s and %s nor a SavedModel", dir, configEntry, weightsEntry)
	}
	if metadata, err := readObjectFile(filepath.Join(dir, metadataEntry)); err == nil {
		f.Version = config.Text(metadata, "keras_version")
	} else if !errors.Is(err, fs.ErrNotExist) { // Keras does without it
		return err
	}
	if f.Model, err = readObjectFile(filepath.Join(dir, configEntry)); err != nil {
		return err
	}
	if f.Attachments, err = attachments.ReadFolder(filepath.Join(dir, attachmentsFolder)); err != nil {
		return err
	}
	assets := filepath.Join(dir, assetsFolder)
	err = fs.WalkDir(os.DirFS(assets), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f.assets[assetKey(name)] = func() ([]byte, error) { return readPlainFile(filepath.Join(assets, name), maxAssetSize) }
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", assets, err)
	}
	if _, err := os.Stat(filepath.Join(dir, weightsEntry)); err == nil {
		return f.openWeightsFile(filepath.Join(dir, weightsEntry))
	}
	index, err := readObjectFile(filepath.Join(dir, shardsEntry))
	if err != nil {
		return err
	}
	return f.openShards(filepath.Join(dir, shardsEntry), index)
}

// openJSON reads an architecture, or the index of sharded weights.
func (f *File) openJSON(path string) error {
	object, err := readObjectFile(path)
	switch {
	case err != nil:
		return err
	case object["weight_map"] != nil:
		return f.openShards(path, object)
	case object["modelTopology"] != nil:
		return fmt.Errorf("%s: it is a model of TensorFlow.js; convert it to a Keras file with tensorflowjs_converter", path)
	case object["class_name"] == nil || object["config"] == nil:
		return fmt.Errorf("%s: expected a Keras file, but this JSON is neither an architecture nor an index of weights", path)
	}
	f.Model, f.Version = object, config.Text(object, "keras_version")
	return nil
}

// openShards opens the files that an index names, which must lie beside it.
func (f *File) openShards(path string, index config.Dict) error {
	byGroup, err := config.DecodeValue[map[string][]string](index["weight_map"])
	if err != nil {
		return fmt.Errorf("%s: weight_map: %w", path, err)
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(byGroup))...))))
	if len(names) > maxShards {
		return fmt.Errorf("%s: it names %d shards, and the limit is %d", path, len(names), maxShards)
	}
	f.groups = map[string][]*hdf5.Object{}
	for _, name := range names {
		if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || naming.Printable(name) != name {
			return fmt.Errorf("%s: the shard %.200q is not the name of a file beside it", path, name)
		}
		if err := f.openWeightsFile(filepath.Join(filepath.Dir(path), name)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if f.legacy {
			return fmt.Errorf("%s: the shard %q is a legacy file", path, name)
		}
	}
	return nil
}

func (f *File) openWeightsFile(path string) error {
	file, size, err := openPlainFile(path)
	if err == nil {
		f.closers = append(f.closers, file)
		err = f.openWeights(file, size)
	}
	return filecheck.ExplainPath(path, filecheck.HDF5, err)
}

// openPlainFile refuses a pipe or a device, which might never end.
func openPlainFile(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a plain file")
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func readPlainFile(path string, limit int64) ([]byte, error) {
	file, size, err := openPlainFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, fmt.Errorf("it is larger than %d bytes", limit)
	}
	return io.ReadAll(io.LimitReader(file, size))
}

func readObjectFile(path string) (config.Dict, error) {
	data, err := readPlainFile(path, maxConfigSize)
	if err != nil {
		return nil, filecheck.ExplainPath(path, "a JSON object", err)
	}
	return parseObject(path, bytes.TrimPrefix(data, []byte("\ufeff")))
}

// Describe gives a file of weights the model of another file, in place of any that it has.
func (f *File) Describe(architecture *File) error {
	switch {
	case f.saved != nil || architecture.saved != nil:
		return errSavedModelWeights
	case architecture.Model == nil:
		return errors.New("the first file holds no model")
	case !f.hasWeights():
		return errors.New("the second file holds no weights")
	}
	f.Model, f.Attachments, f.described = architecture.Model, architecture.Attachments, true
	f.Version = cmp.Or(architecture.Version, f.Version)
	if !f.gapless && parseVersion(f.Version).major == 2 {
		f.closeGaps()
	}
	if len(f.assets) == 0 {
		f.assets = architecture.assets
	}
	return nil
}
