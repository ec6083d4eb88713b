package csvtable

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Format is what to tell package filecheck when a CSV file cannot be opened.
const Format filecheck.Format = "a CSV file"

var (
	errLongRow  = fmt.Errorf("the row is longer than the limit of %d bytes; look for a quote that is never closed", maxRowBytes)
	errZeroByte = errors.New("the text holds a zero byte; remove it, or save the file as CSV in UTF-8")
)

// ErrEncoding says that a row is in some other encoding.
var ErrEncoding = errors.New("the text is not UTF-8; save the file as CSV in UTF-8")

// Row is a row of data.
type Row = table.Row

// Reader reads one table. It is not safe for concurrent use.
type Reader struct {
	*table.Columns
	name        string
	header      []string
	input       *lineSource
	csv         *csv.Reader
	unparsed    bytes.Buffer // What csv has read ahead.
	skipped     int          // Lines before the table.
	line        int          // Where the last row that was parsed starts,
	endLine     int          // and where it ends.
	headerLine  int          // Zero if there is no header.
	keepEmpty   bool
	keepHeaders bool
	nextLine    int     // The first that no returned row covers.
	ahead       *record // A row that is parsed, and waits for the blank lines above it.
	err         error
}

// Unpack returns the content of r, which may be compressed with gzip.
func Unpack(r io.Reader) (*bufio.Reader, error) {
	content := bufio.NewReaderSize(r, 32<<10)
	if head, _ := content.Peek(filecheck.HeadSize); filecheck.Detect(head) != filecheck.Gzip {
		return content, nil
	}
	unpacked, err := gzip.NewReader(content)
	if err != nil {
		return nil, err
	}
	return bufio.NewReader(unpacked), nil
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
	sample, cut, err := readSample(text)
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
	l, err := findLayout(sample, cut, o)
	if err != nil {
		return nil, filecheck.Explain(name, sample, Format, err)
	}
	reader := &Reader{name: name, input: input, skipped: l.records[0].line - 1}
	if o.NoHeader {
		reader.skipped = l.skippedLines // An empty row may come first.
	}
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
	r.csv, r.line, r.nextLine = newCSVReader(io.TeeReader(lines, &r.unparsed), l.separator), r.skipped, r.skipped+1
	data := l.records
	if o.NoHeader {
		width := 0
		for _, record := range data {
			width = max(width, len(trimEmpty(record.cells)))
		}
		// A row wider than the first is an error, as it is under a header.
		r.header = numberedColumns(min(width, len(data[0].cells), maxColumns))
	} else {
		header, err := r.next()
		if err != nil {
			return err
		}
		r.header, r.headerLine, data = xslices.Map(header.cells, Unguard), header.line, data[1:]
	}
	r.keepEmpty, r.keepHeaders = o.KeepEmptyRows, o.KeepRepeatedHeaders
	rows := xslices.Map(data, func(r record) []string { return r.cells })
	notations := table.FindNotations(rows, len(r.header), l.separator, o.Decimal)
	r.Columns = table.NewColumns(table.Origin{File: r.name, Unit: "line", HeaderLine: r.headerLine}, r.header, notations)
	return nil
}

// Read returns the next row, or io.EOF after the last. Any error is final.
func (r *Reader) Read() (Row, error) {
	var row record
	if r.err == nil {
		row, r.err = r.next()
	}
	cells := row.cells
	switch {
	case r.err != nil:
	case len(cells) > len(r.header):
		r.err = r.at(r.line, fmt.Errorf("%d cells, but the table has %d columns; name every column, put quotes around "+
			"cells that hold %q, or %w", len(cells), len(r.header), r.csv.Comma, advice.New("set the separator or the first line", "give --separator or --first-line")))
	case !r.keepHeaders && r.IsHeader(cells):
		r.err = r.at(r.line, errors.New("the header is repeated; remove this line"))
	}
	if r.err != nil {
		return Row{}, r.err
	}
	return r.Row(row.line, append(cells, make([]string, len(r.header)-len(cells))...)), nil
}

// IsHeader reports whether a row repeats the header.
func (r *Reader) IsHeader(cells []string) bool {
	return r.headerLine > 0 && len(cells) > 1 && slices.Equal(cells, r.header) && !slices.ContainsFunc(cells, table.IsNumber)
}

// next returns the next row, without empty cells at its right.
func (r *Reader) next() (record, error) {
	if r.ahead == nil {
		row, err := r.parseRow()
		if err != nil {
			return record{}, err
		}
		r.ahead = &row
	}
	// In a table of one column, a blank line is how an empty cell is written.
	if r.keepEmpty && len(r.header) == 1 && r.nextLine < r.ahead.line {
		r.nextLine++
		return record{line: r.nextLine - 1}, nil
	}
	row := *r.ahead
	r.ahead, r.nextLine = nil, r.endLine+1
	return row, nil
}

// parseRow passes over blank lines and, unless they are kept, over rows of separators.
func (r *Reader) parseRow() (record, error) {
	start := r.csv.InputOffset()
	r.input.limit = r.input.count + 2*maxRowBytes // Leaves room for reading ahead.
	for {
		row, err := r.parseRecord()
		var syntax *csv.ParseError
		switch {
		case r.csv.InputOffset()-start > maxRowBytes:
			return record{}, fmt.Errorf("%s: after line %d: %w", r.name, r.line, errLongRow)
		case errors.Is(err, io.EOF):
			return record{}, io.EOF
		case errors.As(err, &syntax):
			return record{}, r.at(r.skipped+syntax.StartLine, fmt.Errorf("%w; put the whole cell in quotes, and double the quotes within it", syntax.Err))
		case err != nil:
			return record{}, fmt.Errorf("%s: after line %d: %w", r.name, r.line, err)
		}
		cells := trimEmpty(row.cells)
		if blank := len(row.cells) == 1 && len(r.header) > 1; len(cells) == 0 && (blank || !r.keepEmpty) {
			continue
		}
		r.line, r.endLine = row.line, row.line
		if len(cells) > maxColumns {
			return record{}, r.at(r.line, fmt.Errorf("%d columns, and the limit is %d", len(cells), maxColumns))
		}
		for i, cell := range cells {
			switch {
			case !utf8.ValidString(cell):
				return record{}, r.at(r.line, ErrEncoding)
			case strings.Contains(cell, "\x00"):
				return record{}, r.at(r.line, errZeroByte)
			}
			cells[i] = strings.TrimSpace(cell)
			r.endLine += strings.Count(cell, "\n")
		}
		return record{r.line, cells}, nil
	}
}

// parseRecord is strict about quotes, since one that is never closed would swallow the rows below.
// Only a line with a quote within a plain cell, such as 5" pipe, is read again leniently.
func (r *Reader) parseRecord() (record, error) {
	start := r.csv.InputOffset()
	cells, err := r.csv.Read()
	text := r.unparsed.Next(int(r.csv.InputOffset() - start))
	if err == nil {
		line, _ := r.csv.FieldPos(0)
		return record{r.skipped + line, cells}, nil
	}
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrBareQuote) {
		lenient := newCSVReader(io.MultiReader(bytes.NewReader(bytes.TrimRight(text, "\r\n")), strings.NewReader("\n")), r.csv.Comma)
		lenient.LazyQuotes = true
		if cells, err := lenient.Read(); err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n") {
			return record{r.skipped + syntax.StartLine, cells}, nil
		}
	}
	return record{}, err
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
