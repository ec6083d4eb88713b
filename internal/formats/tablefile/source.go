// Package tablefile opens a table by its path, as a source of rows that can be read many times, and writes tables.
//
// The content says whether a file is CSV, JSON Lines or Parquet, and whether it is compressed with gzip.
// Of a CSV file, rows that are plainly no data are left out, and [Source.Notes] lists them.
package tablefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// Options overrides what is otherwise found from a CSV file.
type Options struct {
	Separator rune   // Between cells.
	Decimal   rune   // The decimal mark, '.' or ','.
	NoHeader  bool   // All rows are data, and the columns are called "0", "1" and so on.
	FirstLine int    // Where the table starts, header included, counting from 1.
	Encoding  string // Of a text that is not UTF-8 and has no byte order mark, by its name on the web.
}

// Source is an open table. Its rows stay in the file, and any number of passes may read them, also at once.
type Source struct {
	path    string
	options Options
	file    *os.File
	size    int64
	marked  bool
	start   func() (pass, error)
	columns table.Reader // Kept for its header.

	mu    sync.Mutex
	notes map[int]string // By line.
}

// Open reads the header of the table at path. What comes through a pipe is first copied to a temporary file.
func Open(ctx context.Context, path string, o Options) (*Source, error) {
	if o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',' {
		return nil, fmt.Errorf("%s: the decimal mark must be '.' or ',', not %q", path, o.Decimal)
	}
	file, size, err := openSeekable(ctx, path)
	if err != nil {
		return nil, filecheck.ExplainPath(path, anyTable, err)
	}
	s := &Source{path: path, options: o, file: file, size: size, notes: map[int]string{}}
	var first pass
	if s.start, err = s.findFormat(ctx); err == nil {
		first, err = s.start()
	}
	if err != nil {
		return nil, errors.Join(explainCut(err), file.Close())
	}
	s.columns = first.Reader
	return s, nil
}

// explainCut adds the cause to what gzip says of a file that ends too soon.
func explainCut(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) && !strings.Contains(err.Error(), "cut short") {
		return fmt.Errorf("%w; the file is cut short", err)
	}
	return err
}

func openSeekable(ctx context.Context, path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, info.Size(), nil
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	spool, err := os.CreateTemp("", "tfgopher-table-")
	if err != nil {
		return nil, 0, err
	}
	_ = os.Remove(spool.Name()) // It lives while it is open.
	size, err := io.Copy(spool, file)
	if err != nil {
		return nil, 0, errors.Join(context.Cause(ctx), err, spool.Close())
	}
	return spool, size, nil
}

// Path returns the path that the table was opened by.
func (s *Source) Path() string { return s.path }

// Header returns the names of the columns.
func (s *Source) Header() []string { return s.columns.Header() }

// Column returns the index of the column called name; see [table.Columns.Column].
func (s *Source) Column(name string) (int, error) { return s.columns.Column(name) }

// Has reports whether some column is called name.
func (s *Source) Has(name string) bool { return s.columns.Has(name) }

// Fields returns the names and types of the columns.
func (s *Source) Fields() []table.Field { return s.columns.Fields() }

// HasByteOrderMark reports whether the text starts with that of UTF-8, as a file from Excel does.
func (s *Source) HasByteOrderMark() bool { return s.marked }

// Notes says which rows the passes so far have left out, and why. It lists the first few.
func (s *Source) Notes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var notes []string
	for _, line := range slices.Sorted(maps.Keys(s.notes)) {
		notes = append(notes, s.notes[line])
	}
	return notes
}

func (s *Source) note(row table.Row, why string) {
	const most = 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.notes[row.Line]; !known && len(s.notes) < most {
		s.notes[row.Line] = fmt.Sprintf("%s is left out: %s", row.Place(), why)
	} else if !known {
		s.notes[math.MaxInt] = s.path + ": more such lines are left out"
	}
}

// Close closes the file. Passes that are still reading then fail.
func (s *Source) Close() error { return s.file.Close() }

// Rows reads the table from its first row. An error is the last thing that it yields.
func (s *Source) Rows(ctx context.Context) iter.Seq2[table.Row, error] {
	return s.RowsWithProgress(ctx, func(float64) {})
}

// RowsWithProgress is [Source.Rows], and now and then reports which part of the file it has read, from 0 to 1.
func (s *Source) RowsWithProgress(ctx context.Context, report func(fraction float64)) iter.Seq2[table.Row, error] {
	const rowsBetweenChecks = 256
	return func(yield func(table.Row, error) bool) {
		p, err := s.start()
		for n := 0; err == nil; n++ {
			if n%rowsBetweenChecks == 0 {
				if err = context.Cause(ctx); err != nil {
					break
				}
				report(p.fraction())
			}
			var row table.Row
			if row, err = p.Read(); err == nil && !yield(row, nil) {
				return
			}
		}
		if err == io.EOF { //nolint:errorlint // A wrapped one is a file cut short.
			report(1)
			return
		}
		yield(table.Row{}, explainCut(err))
	}
}
