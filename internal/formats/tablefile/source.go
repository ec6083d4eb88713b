// Package tablefile opens a table by its path, as a source of rows that can be read many times.
package tablefile

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// Options overrides what is otherwise found from a CSV file.
type Options = csvtable.Options

// Source is an open table. Its rows stay in the file, and any number of passes may read them, also at once.
type Source struct {
	path    string
	options Options
	file    *os.File
	size    int64
	columns table.Reader // Kept for its header.
}

// Open reads the header of the table at path. What comes through a pipe is first copied to a temporary file.
func Open(ctx context.Context, path string, o Options) (*Source, error) {
	file, size, err := openSeekable(ctx, path)
	if err != nil {
		return nil, filecheck.ExplainPath(path, csvtable.Format, err)
	}
	s := &Source{path: path, options: o, file: file, size: size}
	first, err := s.start()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.columns = first.Reader
	return s, nil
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
		yield(table.Row{}, err)
	}
}

// A pass reads the file once.
type pass struct {
	table.Reader
	fraction func() float64
}

func (s *Source) start() (pass, error) {
	bytes := io.NewSectionReader(s.file, 0, s.size)
	reader, err := csvtable.NewReader(s.path, bytes, s.options)
	return pass{reader, func() float64 {
		read, _ := bytes.Seek(0, io.SeekCurrent)
		return float64(read) / float64(max(s.size, 1))
	}}, err
}
