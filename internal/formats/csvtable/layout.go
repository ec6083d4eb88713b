package csvtable

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// record is a row as it stands in the file.
type record struct {
	line  int
	cells []string
}

type layout struct {
	separator    rune
	records      []record // The sample from the table's first row on.
	skippedLines int      // By the options, or as a line that names the separator.
}

// separators is in order of preference: a comma is often a decimal mark or part
// of a text, and a pipe often joins a list within one cell.
const separators = "\t;,|"

var errSetSeparator = advice.New("set the separator", "set the separator with --separator")

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([\t;,|:])"?[\t;,| ]*\r?\n`)

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord = separator, -1
	c.TrimLeadingSpace = !unicode.IsSpace(separator) // It would swallow empty cells.
	return c
}

// readSample reads sampleBytes, or more to get a few whole lines of a wide table. If cut is set, more may follow.
func readSample(text io.Reader) (sample []byte, cut bool, err error) {
	const leastLines = 4
	var read bytes.Buffer
	for {
		_, err := io.CopyN(&read, text, sampleBytes)
		if sample = read.Bytes(); errors.Is(err, io.EOF) {
			return sample, false, nil
		}
		lines := max(bytes.Count(sample, []byte("\n")), bytes.Count(sample, []byte("\r")))
		if err != nil || lines >= leastLines || len(sample) > maxRowBytes {
			return sample, true, err
		}
	}
}

// findLayout examines the start of a file. If cut is set, more follows.
func findLayout(sample []byte, cut bool, o Options) (layout, error) {
	candidates, firstLine := separators, o.FirstLine
	if m := separatorLine.FindSubmatch(sample); m != nil {
		candidates, firstLine = string(m[1]), max(firstLine, 2)
	}
	if o.Separator != 0 {
		candidates = string(o.Separator)
	}
	skipped := 0
	for ; skipped+1 < firstLine && len(sample) > 0; skipped++ {
		_, sample, _ = bytes.Cut(sample, []byte("\n"))
	}
	var best layout
	var bestScore []int
	var rival rune
	for _, separator := range candidates {
		l := layout{separator, parseSample(sample, cut, separator, skipped), skipped}
		score := l.score()
		switch order := slices.Compare(score, bestScore); {
		case order > 0:
			best, bestScore, rival = l, score, 0
		case order == 0:
			rival = separator
		}
	}
	if len(best.records) == 0 {
		return best, errors.New("it has no rows")
	}
	switch {
	case len(candidates) > 1 && best.isOneColumn(bestScore[0]):
		if best = (layout{',', parseSample(sample, cut, ',', skipped), skipped}); len(best.records) == 0 {
			return best, errors.New("it has no rows")
		}
		return best, best.checkHeader(o)
	case rival != 0 && o.NoHeader:
		return best, fmt.Errorf("both %q and %q could separate its cells; %w", best.separator, rival, errSetSeparator)
	case !o.NoHeader && o.FirstLine == 0:
		best.records = best.records[best.titleRows():]
	}
	return best, best.checkHeader(o)
}

// parseSample is lenient, since a title need not be valid CSV.
func parseSample(sample []byte, cut bool, separator rune, skippedLines int) []record {
	c := newCSVReader(bytes.NewReader(sample), separator)
	c.LazyQuotes = true
	var records []record
	for len(records) < sampleRows {
		cells, err := c.Read()
		if err != nil || cut && len(records) > 0 && c.InputOffset() == int64(len(sample)) {
			break
		}
		if len(trimEmpty(cells)) > 0 {
			line, _ := c.FieldPos(0)
			records = append(records, record{skippedLines + line, cells})
		}
	}
	return records
}

// score counts the rows that the separator divides, then those of equal width.
func (l layout) score() []int {
	divided, mostAlike, widths := 0, 0, map[int]int{}
	for _, r := range l.records {
		if n := len(r.cells); n > 1 {
			divided++
			widths[n]++
			mostAlike = max(mostAlike, widths[n])
		}
	}
	return []int{divided, mostAlike}
}

// isOneColumn reports whether the rows that are divided are mere exceptions.
func (l layout) isOneColumn(divided int) bool {
	first, last := l.records[0], l.records[len(l.records)-1]
	unclosedQuote := strings.HasSuffix(last.cells[0], "\n")
	return divided == 0 || len(first.cells) == 1 && len(last.cells) == 1 && !unclosedQuote && 2*divided < len(l.records)
}

// titleRows returns how many rows stand above the header.
func (l layout) titleRows() int {
	// The table's width is the commonest one, less columns that are always empty.
	counts, width, widest := map[int]int{}, 0, 0
	for _, r := range l.records {
		n := len(r.cells)
		if counts[n]++; n > 1 && (width == 0 || counts[n] >= counts[width]) {
			width = n
		}
		widest = max(widest, len(trimEmpty(r.cells)))
	}
	firstAsWide := func(n int) int {
		return slices.IndexFunc(l.records, func(r record) bool { return len(trimEmpty(r.cells)) >= min(n, widest) })
	}
	// A wider row may be the header below a title of several cells, or data below
	// a header that lacks a name. It is the header if numbers start after it.
	divided, full := firstAsWide(2), firstAsWide(max(width, 2))
	if !l.records[full].hasNumber() && slices.ContainsFunc(l.records[full+1:], record.hasNumber) {
		return full
	}
	return divided
}

func (r record) hasNumber() bool { return slices.ContainsFunc(r.cells, table.IsNumber) }

// checkHeader keeps the first row of a file without a header from being lost.
func (l layout) checkHeader(o Options) error {
	if o.NoHeader || o.FirstLine != 0 {
		return nil
	}
	header := l.records[0]
	cells := trimEmpty(header.cells)
	if len(cells) > 1 && slices.Equal(cells, numberedColumns(len(cells))) ||
		slices.ContainsFunc(cells, func(cell string) bool { return !table.IsNumber(cell) }) {
		return nil
	}
	return fmt.Errorf("line %d should be the header, but holds only numbers; %w, or %w if it is not %q",
		header.line, advice.New("say that the file has no header, or set its first line", "give --no-header or --first-line"), errSetSeparator, l.separator)
}

func numberedColumns(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// trimEmpty drops the empty cells at the right.
func trimEmpty(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
