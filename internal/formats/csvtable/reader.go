package csvtable

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Format is what to tell package filecheck when a CSV file cannot be opened.
const Format filecheck.Format = "a CSV file"

var (
	errLongRow  = fmt.Errorf("the row is longer than the limit of %d bytes; look for a quote that is never closed", maxRowBytes)
	errEncoding = errors.New("the text is not UTF-8; save the file as CSV in UTF-8")
	errZeroByte = errors.New("the text holds a zero byte; remove it, or save the file as CSV in UTF-8")
)

// table is what all rows share.
type table struct {
	name      string
	header    []string
	notations []notation
}

// Reader reads one table. It is not safe for concurrent use.
type Reader struct {
	*table
	input      *lineSource
	csv        *csv.Reader
	skipped    int // Lines before the table.
	line       int // Of the last row read.
	headerLine int // Zero if there is no header.
	err        error
}

// NewReader finds the layout of the table in r and reads its header. The name
// is for errors.
func NewReader(name string, r io.Reader, o Options) (*Reader, error) {
	switch {
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return nil, fmt.Errorf("%s: the decimal mark must be '.' or ',', not %q", name, o.Decimal)
	case strings.ContainsRune("\"\r\n\ufffd", o.Separator) || !utf8.ValidRune(o.Separator):
		return nil, fmt.Errorf("%s: %q cannot be the separator", name, o.Separator)
	case o.FirstLine < 0:
		return nil, fmt.Errorf("%s: the first line must be 1 or more, not %d", name, o.FirstLine)
	}
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	sample, err := io.ReadAll(io.LimitReader(text, sampleBytes))
	if err == nil && filecheck.Detect(sample) != "" {
		err = errors.New("it is of another format")
	}
	if err != nil {
		return nil, filecheck.Explain(name, sample, Format, err)
	}
	input := &lineSource{r: io.MultiReader(bytes.NewReader(sample), text)}
	if input.endsInCR = bytes.ContainsRune(sample, '\r') && !bytes.ContainsRune(sample, '\n'); input.endsInCR {
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	l, err := findLayout(sample, len(sample) == sampleBytes, o)
	if err != nil {
		return nil, filecheck.Explain(name, sample, Format, err)
	}
	reader := &Reader{table: &table{name: name}, input: input, skipped: l.records[0].line - 1}
	if err := reader.start(l, o); err != nil {
		return nil, err
	}
	return reader, nil
}

// start moves to the first row of data and settles the columns.
func (r *Reader) start(l layout, o Options) error {
	r.input.limit = 2 * maxRowBytes
	lines := bufio.NewReader(r.input)
	for range r.skipped {
		if _, err := lines.ReadString('\n'); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	r.csv, r.line = newCSVReader(lines, l.separator), r.skipped
	data := l.records
	if o.NoHeader {
		width := 0
		for _, record := range data {
			width = max(width, len(trimEmpty(record.cells)))
		}
		// A row wider than the first is an error, as it is under a header.
		r.header = numberedColumns(min(width, len(data[0].cells), maxColumns))
	} else {
		cells, err := r.next()
		if err != nil {
			return err
		}
		r.header, r.headerLine, data = cells, r.line, data[1:]
	}
	r.notations = findNotations(data, len(r.header), l.separator, o.Decimal)
	return nil
}

// Header returns the names of the columns, without spaces around them.
func (r *Reader) Header() []string { return slices.Clone(r.header) }

// Column returns the index of the column called name. If none has exactly that
// name, case, spacing and underscores are ignored. Two matches are an error.
func (r *Reader) Column(name string) (int, error) {
	squeeze := func(s string) string { return strings.Join(strings.Fields(strings.ReplaceAll(s, "_", " ")), "") }
	for _, matches := range []func(string) bool{
		func(s string) bool { return s == name },
		func(s string) bool { return strings.EqualFold(squeeze(s), squeeze(name)) },
	} {
		i := slices.IndexFunc(r.header, matches)
		if i >= 0 && slices.ContainsFunc(r.header[i+1:], matches) {
			return 0, fmt.Errorf("%s: more than one column is called %q; rename one", r.name, name)
		}
		if i >= 0 {
			return i, nil
		}
	}
	const shown = 50
	names := fmt.Sprintf("%.80q", r.header[:min(len(r.header), shown)])
	if len(r.header) > shown {
		names += fmt.Sprintf(" and %d more", len(r.header)-shown)
	}
	if r.headerLine > 0 {
		names += fmt.Sprintf(", from line %d", r.headerLine)
	}
	return 0, fmt.Errorf("%s: no column is called %q; the columns are %s", r.name, name, names)
}

// Read returns the next row, or io.EOF after the last. Any error is final.
func (r *Reader) Read() (Row, error) {
	var cells []string
	if r.err == nil {
		cells, r.err = r.next()
	}
	switch {
	case r.err != nil:
	case len(cells) > len(r.header):
		r.err = r.at(r.line, fmt.Errorf("%d cells, but the table has %d columns; name every column, put quotes around "+
			"cells that hold %q, or set the separator or the first line", len(cells), len(r.header), r.csv.Comma))
	case r.headerLine > 0 && len(cells) > 1 && slices.Equal(cells, r.header) && !slices.ContainsFunc(cells, isNumber):
		r.err = r.at(r.line, errors.New("the header is repeated; remove this line"))
	}
	if r.err != nil {
		return Row{}, r.err
	}
	return Row{r.line, append(cells, make([]string, len(r.header)-len(cells))...), r.table}, nil
}

// next returns the next row that is not blank, without empty cells at its right.
func (r *Reader) next() ([]string, error) {
	start := r.csv.InputOffset()
	r.input.limit = r.input.count + 2*maxRowBytes // Leaves room for reading ahead.
	for {
		cells, err := r.csv.Read()
		var syntax *csv.ParseError
		switch {
		case r.csv.InputOffset()-start > maxRowBytes:
			return nil, fmt.Errorf("%s: after line %d: %w", r.name, r.line, errLongRow)
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case errors.As(err, &syntax):
			return nil, r.at(r.skipped+syntax.StartLine, fmt.Errorf("%w; put the whole cell in quotes, and double the quotes within it", syntax.Err))
		case err != nil:
			return nil, fmt.Errorf("%s: after line %d: %w", r.name, r.line, err)
		}
		if cells = trimEmpty(cells); len(cells) == 0 {
			continue
		}
		line, _ := r.csv.FieldPos(0)
		r.line = r.skipped + line
		if len(cells) > maxColumns {
			return nil, r.at(r.line, fmt.Errorf("%d columns, and the limit is %d", len(cells), maxColumns))
		}
		for i, cell := range cells {
			switch {
			case !utf8.ValidString(cell):
				return nil, r.at(r.line, errEncoding)
			case strings.Contains(cell, "\x00"):
				return nil, r.at(r.line, errZeroByte)
			}
			cells[i] = strings.TrimSpace(cell)
		}
		return cells, nil
	}
}

func (r *Reader) at(line int, err error) error {
	return fmt.Errorf("%s: line %d: %w", r.name, line, err)
}

// lineSource keeps encoding/csv from buffering a row without end, and turns the
// line ends of old Macs into those it knows.
type lineSource struct {
	r            io.Reader
	endsInCR     bool
	count, limit int64
}

func (s *lineSource) Read(p []byte) (int, error) {
	if s.count > s.limit {
		return 0, errLongRow
	}
	n, err := s.r.Read(p)
	s.count += int64(n)
	if s.endsInCR {
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	}
	return n, err
}
