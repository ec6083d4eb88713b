package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tablefile"
	"github.com/tfgopher/tfgopher/internal/imagefiles"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/tf"
)

// scoringFlags say how to take a table or a folder of images through a model.
type scoringFlags struct {
	table             tableFlags
	features, classes []string
	skipUnreadable    bool
}

func (f *scoringFlags) register(flags *pflag.FlagSet) {
	f.table.register(flags)
	flags.StringSliceVar(&f.features, "features", nil, "for a model that does not know its columns, fill its inputs from these `COLUMNS`, in order (default: those with the inputs' names)")
	flags.StringSliceVar(&f.classes, "classes", nil, "for a model that does not know them, the `CLASSES` in the order of its output")
	flags.BoolVar(&f.skipUnreadable, "skip-unreadable", false, "go on past the rows or images that the model cannot take, and list them")
}

// A describedModel knows its columns and classes, though it has no schema.
type describedModel interface {
	signatureOptions() tabular.SignatureOptions
}

// wrap readies a model for a table with this header, or for images.
func (f scoringFlags) wrap(m model, key string, header []string) (*tabular.Model, error) {
	_, err := tabular.SchemaOf(m)
	if err != nil && !errors.Is(err, tf.NotFound) {
		return nil, err
	}
	sig, signatureErr := m.signature(key)
	if signatureErr != nil {
		return nil, signatureErr
	}
	var options tabular.SignatureOptions
	switch knows := err == nil; m := m.(type) {
	case describedModel:
		options = m.signatureOptions()
	case kerasModel:
		if knows {
			return f.unlessDescribed(tabular.FromKeras(m.Model))
		}
		options.Columns = soleInputAmong(m, header)
	case savedModel:
		if knows {
			return f.unlessDescribed(tabular.FromSavedModel(m.Model))
		}
	}
	if f.features != nil {
		options.Columns = f.features
	}
	if f.classes != nil {
		options.Classes = f.classes
	}
	return tabular.FromSignature(sig, options)
}

func (f scoringFlags) unlessDescribed(m *tabular.Model, err error) (*tabular.Model, error) {
	if f.features != nil || f.classes != nil {
		return nil, errors.New("the model knows its columns and classes, so leave out --features and --classes")
	}
	return m, err
}

// soleInputAmong returns the name of a Keras model's only input, which its signature hides, if a column has it.
func soleInputAmong(m kerasModel, header []string) []string {
	inputs, _ := m.Specs()
	for _, name := range header {
		if len(inputs) == 1 && strings.EqualFold(name, inputs[0].Name) {
			return []string{name}
		}
	}
	return nil
}

func namesImages(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || imagefiles.HasExtension(path)
}

func namesArray(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".npy" || extension == ".npz" || filecheck.DetectPath(path) == filecheck.NPY
}

// scoresRows reports whether --x is a table or images, and no array. A pipe cannot be looked into, so there the rest decides.
func (f predictFlags) scoresRows(m model) bool {
	if f.x == "" || namesArray(f.x) {
		return false
	}
	info, err := os.Stat(f.x)
	_, noSchema := tabular.SchemaOf(m)
	return err != nil || info.IsDir() || info.Mode().IsRegular() || noSchema == nil || tablefile.FormatOf(f.out) != tablefile.Unknown
}

// open opens the table at path, which is nil for images, and readies the model for it.
func (f scoringFlags) open(ctx context.Context, path string, m model, key string) (t *tabular.Table, wrapped *tabular.Model, err error) {
	if path == "-" {
		path = "/dev/stdin"
	}
	if !namesImages(path) {
		if t, err = f.table.open(ctx, path); err != nil {
			return nil, nil, err
		}
	}
	if wrapped, err = f.wrap(m, key, t.Header()); err != nil {
		_ = t.Close()
	}
	return t, wrapped, err
}

func (f predictFlags) score(cmd *cobra.Command, m model) error {
	ctx, options := cmd.Context(), tabular.ScoreOptions{SkipUnreadable: f.scoring.skipUnreadable, Progress: cmd.ErrOrStderr()}
	stdout, prints := cmd.OutOrStdout(), f.out == "" || f.out == "-"
	if file, ok := stdout.(*os.File); ok && prints && term.IsTerminal(int(file.Fd())) {
		stdout = withoutControls(stdout)
		options.Progress = struct{ io.Writer }{options.Progress} // A bar would be drawn over the rows.
	}
	t, wrapped, err := f.scoring.open(ctx, f.x, m, f.signature)
	if err != nil {
		return err
	}
	var scored *tabular.ScoredTable
	if t == nil {
		scored, err = wrapped.ScoreImages(f.x, options)
	} else {
		defer t.Close()
		scored, err = wrapped.Score(ctx, t, options)
	}
	switch {
	case err != nil:
		return err
	case prints:
		return scored.WriteCSV(ctx, stdout)
	}
	return scored.WriteFile(ctx, f.out)
}

// withoutControls keeps the cells of a table from steering a terminal.
func withoutControls(terminal io.Writer) io.Writer {
	return transform.NewWriter(terminal, runes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}))
}
