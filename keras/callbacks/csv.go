package callbacks

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// CSVLogger writes a row of logs for each epoch, with NA for a log that the
// epoch lacks. A run that starts past its first step keeps the rows of earlier epochs.
//
// A name that a spreadsheet would take for a formula is written after an apostrophe,
// and one with control characters is quoted as in Go.
type CSVLogger struct {
	_ compat.Growable

	Path string
	// Separator is a comma by default.
	Separator rune
	// Append keeps all rows that the file has.
	Append bool
}

// Start implements [Callback].
func (c CSVLogger) Start(_ context.Context, run *Run) (Hooks, error) {
	if c.Path == "" {
		return Hooks{}, invalid("Path must be set")
	}
	if run.Follower {
		return Hooks{}, nil
	}
	table := &csvTable{path: c.Path, separator: cmp.Or(c.Separator, ','), rows: [][]string{{"epoch"}}}
	begin := func(_ context.Context, run *Run) error {
		if c.Append || run.Epoch > 0 {
			if err := table.load(); err != nil {
				return fmt.Errorf("the log %s: %w", c.Path, err)
			}
		}
		table.rows = slices.DeleteFunc(table.rows, func(row []string) bool {
			epoch, err := strconv.Atoi(row[0])
			return !c.Append && err == nil && epoch >= run.Epoch
		})
		return table.rewrite()
	}
	return Hooks{Begin: begin, EpochEnd: table.add}, nil
}

type csvTable struct {
	path      string
	separator rune
	rows      [][]string // the header first
}

func (t *csvTable) load() error {
	file, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = t.separator
	rows, err := reader.ReadAll()
	if err != nil || len(rows) == 0 {
		return err
	}
	if rows[0][0] != "epoch" {
		return invalid(`expected the first column "epoch", got %q`, rows[0][0])
	}
	t.rows = rows
	t.rows[0] = xslices.Map(rows[0], asText)
	return nil
}

func (t *csvTable) add(_ context.Context, run *Run) error {
	width := len(t.rows[0])
	var columns naming.Set
	columns.Take("epoch")
	logs := make(map[string]float64, len(run.Logs))
	for _, given := range slices.Sorted(maps.Keys(run.Logs)) {
		name := columns.Take(asText(given))
		logs[name] = run.Logs[given]
		if !slices.Contains(t.rows[0], name) {
			t.rows[0] = append(t.rows[0], name)
			for i := 1; i < len(t.rows); i++ {
				t.rows[i] = append(t.rows[i], "NA")
			}
		}
	}
	row := []string{strconv.Itoa(run.Epoch)}
	for _, name := range t.rows[0][1:] {
		if value, ok := logs[name]; ok {
			row = append(row, strconv.FormatFloat(value, 'g', -1, 64))
		} else {
			row = append(row, "NA")
		}
	}
	t.rows = append(t.rows, row)
	if len(row) > width {
		return t.rewrite()
	}
	return appendTo(t.path, func(w io.Writer) error { return t.write(w, [][]string{row}) })
}

// asText keeps a name from steering a spreadsheet or a terminal. It leaves its own results as they are.
func asText(name string) string {
	name = naming.Printable(name)
	if strings.IndexAny(strings.TrimSpace(name), "=+-@") == 0 {
		return "'" + name
	}
	return name
}

func (t *csvTable) rewrite() error {
	return atomicfs.WriteFile(t.path, func(w io.Writer) error { return t.write(w, t.rows) })
}

func (t *csvTable) write(w io.Writer, rows [][]string) error {
	writer := csv.NewWriter(w)
	writer.Comma = t.separator
	return writer.WriteAll(rows)
}

// appendTo holds no file open between hooks, so a run that fails leaks none.
func appendTo(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
