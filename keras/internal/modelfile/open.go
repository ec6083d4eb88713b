package modelfile

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// The entries of an archive.
const (
	configEntry   = "config.json"
	metadataEntry = "metadata.json"
	weightsEntry  = "model.weights.h5"
	assetsFolder  = "assets/"

	attachmentsFolder = "attachments/" // which Keras does not look at
)

const (
	// An archive may unpack to maxExpansion times its size, plus freeExpansion bytes.
	maxExpansion  = 100
	freeExpansion = 64 << 20
	maxConfigSize = 128 << 20
	maxAssetSize  = 2 << 30 // in a folder
)

// A File is an open model or weights file.
type File struct {
	// Model is the config, with "compile_config" if it has one. It is nil in a file of weights alone.
	Model config.Dict
	// Version is that of the Keras that wrote the file, if it says.
	Version string
	// Size is how many bytes the weights fill at most.
	Size int
	// Attachments are the files that travel with the model.
	Attachments attachments.Files

	saved     *savedModel // nil for the other formats
	closers   []io.Closer
	weights   *hdf5.Object // the root of the last HDF5 file
	legacy    bool
	theano    bool                              // was the backend
	gapless   bool                              // see closeGaps
	described bool                              // by another file
	groups    map[string][]*hdf5.Object         // those named "vars" in each shard, by the key of their parents
	assets    map[string]func() ([]byte, error) // by key
}

// Open tells the format from the content, since Keras 2 gave the name .keras to both. Its errors name the file.
func Open(ctx context.Context, path string) (*File, error) {
	f := &File{assets: map[string]func() ([]byte, error){}}
	if err := f.open(ctx, path); err != nil {
		_ = f.Close()
		return nil, err
	}
	if f.gapless || parseVersion(f.Version).major == 2 {
		f.closeGaps()
	}
	return f, nil
}

func (f *File) open(ctx context.Context, path string) error {
	const format = "a Keras file"
	if filecheck.IsCheckpoint(path) {
		return fmt.Errorf("%s: it is a TensorFlow checkpoint; load it in Keras 2, and save the weights under a name that ends in .h5", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return filecheck.Explain(path, nil, format, err)
	}
	f.closers = append(f.closers, file)
	info, err := file.Stat()
	switch head := filecheck.Head(file); {
	case err != nil:
		return err
	case info.IsDir() && filecheck.IsSavedModel(path):
		return f.openSavedModel(ctx, path)
	case info.IsDir():
		return f.openFolder(path)
	case filecheck.Detect(head) == filecheck.Zip:
		return f.openArchive(path, file, info.Size())
	case filecheck.Detect(head) == filecheck.HDF5:
		return filecheck.ExplainPath(path, filecheck.HDF5, f.openWeights(file, info.Size()))
	case bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n\""), []byte("{")):
		return f.openJSON(path)
	}
	return filecheck.ExplainPath(path, format, errors.New("it is neither a zip archive nor an HDF5 file, nor JSON"))
}

// Close closes the file.
func (f *File) Close() error {
	return errors.Join(xslices.Map(f.closers, io.Closer.Close)...)
}

func (f *File) openArchive(path string, file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return filecheck.ExplainPath(path, filecheck.Zip, err)
	}
	if err := f.readArchive(archive, file, size); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f *File) readArchive(archive *zip.Reader, file io.ReaderAt, size int64) error {
	entries, room := map[string]*zip.File{}, uint64(size)*maxExpansion+freeExpansion
	f.Attachments = attachments.Files{}
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > room {
			return fmt.Errorf("it claims to unpack to more than %d times its size", maxExpansion)
		}
		room -= entry.UncompressedSize64
		entries[entry.Name] = entry
		if name, ok := strings.CutPrefix(entry.Name, assetsFolder); ok && !entry.Mode().IsDir() {
			f.assets[assetKey(name)] = func() ([]byte, error) { return readEntry(entry) }
		}
		if name, ok := strings.CutPrefix(entry.Name, attachmentsFolder); ok && !entry.Mode().IsDir() {
			if err := f.Attachments.Read(name, int64(entry.UncompressedSize64), entry.Open); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{configEntry, metadataEntry, weightsEntry} {
		if entries[name] == nil {
			return fmt.Errorf("it has no %s, which a .keras archive must have", name)
		}
	}
	metadata, err := readObject(entries[metadataEntry])
	if err != nil {
		return err
	}
	f.Version = config.Text(metadata, "keras_version")
	if f.Model, err = readObject(entries[configEntry]); err != nil {
		return err
	}
	weights, err := randomAccess(file, entries[weightsEntry])
	if err != nil {
		return fmt.Errorf("%s: %w", weightsEntry, err)
	}
	err = f.openWeights(weights, int64(entries[weightsEntry].UncompressedSize64))
	return filecheck.Explain(weightsEntry, filecheck.Head(weights), filecheck.HDF5, err)
}

// randomAccess checks an entry's checksum, and keeps it in memory only if it is compressed.
func randomAccess(file io.ReaderAt, entry *zip.File) (io.ReaderAt, error) {
	if entry.Method != zip.Store {
		data, err := readEntry(entry)
		return bytes.NewReader(data), err
	}
	if err := copyEntry(io.Discard, entry); err != nil {
		return nil, err
	}
	offset, err := entry.DataOffset()
	return io.NewSectionReader(file, offset, int64(entry.UncompressedSize64)), err
}

func copyEntry(w io.Writer, entry *zip.File) error {
	r, err := entry.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

func readEntry(entry *zip.File) ([]byte, error) {
	var data bytes.Buffer
	err := copyEntry(&data, entry)
	return data.Bytes(), err
}

func readObject(entry *zip.File) (config.Dict, error) {
	if entry.UncompressedSize64 > maxConfigSize {
		return nil, fmt.Errorf("%s is larger than %d bytes", entry.Name, maxConfigSize)
	}
	data, err := readEntry(entry)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Name, err)
	}
	return parseObject(entry.Name, data)
}

func parseObject(name string, data []byte) (config.Dict, error) {
	value, err := config.Parse(data)
	if text, ok := value.(string); ok { // as json.dump(model.to_json(), file) writes it
		value, err = config.Parse([]byte(text))
	}
	object, ok := value.(config.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("it holds %s", config.Show(value))
	}
	noteFeatureOrder(object, data)
	return object, filecheck.Explain(name, data, "a JSON object", err)
}

func (f *File) openWeights(r io.ReaderAt, size int64) (err error) {
	if f.weights, err = hdf5.Open(r, size); err != nil {
		return err
	}
	f.Size += int(size)
	if f.legacy = isLegacy(f.weights); f.legacy {
		return f.openLegacy()
	}
	if f.groups == nil {
		f.groups = map[string][]*hdf5.Object{}
	}
	return f.weights.Walk(func(o *hdf5.Object) error {
		if parent, ok := strings.CutSuffix(o.Path(), "/vars"); ok && o.IsGroup() {
			f.groups[keyOf(parent)] = append(f.groups[keyOf(parent)], o)
			f.gapless = f.gapless || strings.Contains(parent, keras2Layers)
		}
		return nil
	})
}

// Assets returns the files of the layer at a path.
func (f *File) Assets(path string) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for key, read := range f.assets {
		if name, ok := strings.CutPrefix(key, assetKey(path)+"/"); ok {
			if files[name], err = read(); err != nil {
				return nil, fmt.Errorf("%s%s: %w", assetsFolder, naming.Printable(key[1:]), err)
			}
		}
	}
	return files, nil
}
