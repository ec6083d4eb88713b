package tablefile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/formats/jsontable"
	"github.com/tfgopher/tfgopher/internal/formats/parquettable"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// Format is a way to store a table.
type Format int

// The formats.
const (
	Unknown Format = iota
	CSV
	TSV
	JSONLines
	JSON // One array of objects.
	Parquet
)

var extensions = map[string]Format{
	".csv": CSV, ".txt": CSV, ".tsv": TSV, ".tab": TSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".json": JSON, ".parquet": Parquet, ".pq": Parquet,
}

// FormatOf returns the format that a path's extension names, before any ".gz".
func FormatOf(path string) Format {
	return extensions[filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))]
}

// Layout says what to write.
type Layout struct {
	Format Format
	Fields []table.Field
	// ByteOrderMark starts a CSV file with the mark by which Excel knows UTF-8.
	ByteOrderMark bool
}

// Rows gives the rows of a table to add, which does not keep them.
type Rows func(add func(cells []string) error) error

// OutputFormat returns the format in which [WriteFile] is to write to path. A device or a pipe gets CSV by default.
func OutputFormat(path string) (Format, error) {
	format := FormatOf(path)
	switch {
	case format == Unknown && isStream(path):
		return CSV, nil
	case format == Unknown || format == Parquet && isGzipped(path):
		return Unknown, fmt.Errorf("%s: the name must say how to write the table; end it in .csv, .tsv, .jsonl or .json, which .gz may follow, or in .parquet", path)
	}
	return format, nil
}

func isGzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(os.ModeDevice|os.ModeNamedPipe) != 0
}

// WriteFile replaces the file at path all at once, or not at all. A path that ends in .gz is compressed.
func WriteFile(path string, l Layout, rows Rows) error {
	write := func(w io.Writer) error {
		if !isGzipped(path) {
			return Write(w, l, rows)
		}
		packed := gzip.NewWriter(w)
		if err := Write(packed, l, rows); err != nil {
			return err
		}
		return packed.Close()
	}
	if !isStream(path) {
		return atomicfs.WriteFile(path, write)
	}
	stream, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(stream), stream.Close())
}

// Write writes a table to w. Where the format needs it, a column whose name is taken gets a number after it.
func Write(w io.Writer, l Layout, rows Rows) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	writer, err := l.newWriter(buffered)
	if err == nil {
		err = rows(writer.Write)
	}
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func (l Layout) newWriter(w *bufio.Writer) (table.Writer, error) {
	switch l.Format {
	case Parquet:
		return parquettable.NewWriter(w, distinct(l.Fields)), nil
	case JSONLines, JSON:
		return jsontable.NewWriter(w, distinct(l.Fields), l.Format == JSON), nil
	default:
		if l.ByteOrderMark {
			_, _ = w.WriteString(byteOrderMark) // Flush reports it.
		}
		if l.Format == TSV {
			return csvtable.NewWriter(w, l.Fields, '\t')
		}
		return csvtable.NewWriter(w, l.Fields, ',')
	}
}

func distinct(fields []table.Field) []table.Field {
	fields = slices.Clone(fields)
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, f := range fields {
		taken[f.Name] = true
	}
	for i, f := range fields {
		for repeats[f.Name]++; repeats[f.Name] > 1 && taken[fields[i].Name]; {
			if fields[i].Name = fmt.Sprintf("%s_%d", f.Name, repeats[f.Name]); taken[fields[i].Name] {
				repeats[f.Name]++
			}
		}
		taken[fields[i].Name] = true
	}
	return fields
}
