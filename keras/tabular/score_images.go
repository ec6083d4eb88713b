package tabular

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/imagefiles"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// imageKey names the input of a pretrained model of images.
const imageKey = "image"

// imageInput returns the model's input, and whether that could take images: as pixels, or as the bytes of their files.
func (m *Model) imageInput() (tf.Spec, bool) {
	input := m.inputs[0]
	if input.DType == tf.String {
		return input, len(m.inputs) == 1 && input.Shape.Rank() <= 1 && input.Name != "text" && len(m.schema.Columns) == 0
	}
	return input, len(m.inputs) == 1 && input.Shape.Rank() == 4 && slices.Contains([]int{1, 3, 4}, input.Shape[3])
}

// imageJob has a row for each image, with its path. If byClass is set, the name of its subfolder follows.
func (m *Model) imageJob(path string, byClass bool, o ScoreOptions) (*job, error) {
	input, ok := m.imageInput()
	if !ok {
		return nil, invalid("images need a model whose one input has the shape [rows, height, width, channels], or takes their files as strings; the inputs are %v", m.inputs)
	}
	f := &imageFolder{input: input}
	if err := f.list(path, byClass); err != nil {
		return nil, err
	}
	j := &job{
		model: m, options: o, name: path, unit: "image", fields: f.columns.Fields(), batchRows: 32,
		rows: f.rows, encode: f.encode, place: f.pathOf, notes: func() []string { return f.notes },
	}
	if input.DType != tf.String && valuesPerRow(input) == tf.Unknown {
		j.batchRows = 1 // Each keeps its own size.
	}
	return j, nil
}

type imageFolder struct {
	input   tf.Spec
	root    string
	names   []string // within the root
	columns *table.Columns
	notes   []string
}

func (f *imageFolder) list(path string, byClass bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return filecheck.ExplainPath(path, "a folder of images", err)
	}
	skipped := 0
	skip := func(path string, reason error) {
		if skipped++; skipped <= mostListed {
			f.notes = append(f.notes, fmt.Sprintf("Skipped %q: %v", path, reason))
		}
	}
	paths := []string{path}
	if f.root = filepath.Dir(path); info.IsDir() {
		f.root = path
		if paths, err = listImages(path, skip); err != nil {
			return err
		}
	}
	for _, path := range paths {
		if name, _ := filepath.Rel(f.root, path); byClass && filepath.Dir(name) == "." {
			skip(path, invalid("it is not in the subfolder of a class"))
		} else {
			f.names = append(f.names, filepath.ToSlash(name))
		}
	}
	if skipped > mostListed {
		f.notes = append(f.notes, fmt.Sprintf("Skipped %d more files", skipped-mostListed))
	}
	header, where := []string{"file"}, ""
	if byClass {
		header, where = append(header, "class"), " in a subfolder for its class"
	}
	if f.columns = table.NewColumns(table.Origin{File: path, Unit: "image"}, header, nil); len(f.names) == 0 {
		return tf.Errorf(tf.NotFound, "%s has no file%s that ends in %s", path, where, strings.Join(imagefiles.Extensions, ", "))
	}
	return nil
}

// listImages follows the links to folders that stand for classes, as training does.
func listImages(dir string, skip func(path string, reason error)) ([]string, error) {
	var linked []string
	paths, err := imagefiles.List(dir, func(path string, reason error) {
		if info, err := os.Stat(path); err == nil && info.IsDir() && filepath.Dir(path) == filepath.Clean(dir) {
			linked = append(linked, path)
		} else {
			skip(path, reason)
		}
	})
	for i := 0; i < len(linked) && err == nil; i++ {
		var more []string
		more, err = imagefiles.List(linked[i], skip)
		paths = append(paths, more...)
	}
	return paths, err
}

func (f *imageFolder) rows(_ context.Context, report func(float64)) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		width := len(f.columns.Header())
		for i, name := range f.names {
			class, _, _ := strings.Cut(name, "/")
			if report(float64(i+1) / float64(len(f.names))); !yield(f.columns.Row(i+1, []string{name, class}[:width]), nil) {
				return
			}
		}
	}
}

func (f *imageFolder) pathOf(row table.Row) string { return filepath.Join(f.root, row.Cells[0]) }

func (f *imageFolder) encode(ctx context.Context, rows []table.Row) ([]*tf.Tensor, error) {
	images, failures := make([]*tf.Tensor, len(rows)), make([]error, len(rows))
	defer tensorlist.CloseAll(images)
	var wg sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), len(rows))
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < len(rows); i += workers {
				images[i], failures[i] = f.load(ctx, f.pathOf(rows[i]))
			}
		})
	}
	wg.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return nil, failures[i]
	}
	batch := tf.Stack(0, images...)
	return []*tf.Tensor{batch}, batch.Err()
}

func (f *imageFolder) load(ctx context.Context, path string) (*tf.Tensor, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, filecheck.ExplainPath(path, "an image", err)
	}
	encoded := tf.Scalar(string(content))
	if f.input.DType == tf.String {
		return encoded, nil
	}
	defer encoded.Close()
	pixels, err := tf.Tidy(tf.NewScope(ctx).WithDevice("/device:CPU:0"), func(s *tf.Scope) ([]*tf.Tensor, error) {
		height, width := f.input.Shape[1], f.input.Shape[2]
		if height == tf.Unknown || width == tf.Unknown {
			height, width = 0, 0
		}
		pixels := imagefiles.Pixels(encoded.In(s), content, height, width, f.input.Shape[3]).Cast(f.input.DType)
		return []*tf.Tensor{pixels}, pixels.Err()
	})
	if err != nil {
		return nil, imagefiles.Explain(path, content, err)
	}
	return pixels[0], nil
}
