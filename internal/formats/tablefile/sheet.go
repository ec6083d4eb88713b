package tablefile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// lookAhead is how many rows below the header show what its columns hold, and how many at the end may be no data.
const lookAhead = 16

// A sheet reads a CSV file without what people put around the data: a row of units below the header,
// repeats of the header, comments, and totals and remarks at the end. It notes each row that it leaves out.
type sheet struct {
	*csvtable.Reader
	note    func(row table.Row, what string)
	ahead   []table.Row
	err     error // What comes after those rows.
	started bool
	last    table.Row       // The last one that was returned.
	totals  map[string]bool // The words for a total that rows of data began with.
}

func newSheet(r *csvtable.Reader, note func(table.Row, string)) *sheet {
	return &sheet{Reader: r, note: note, totals: map[string]bool{}}
}

func (s *sheet) Read() (table.Row, error) {
	for s.err == nil && len(s.ahead) <= lookAhead {
		s.readAhead()
	}
	if !s.started && len(s.ahead) > 1 && isUnits(s.ahead[0], s.ahead[1:]) {
		s.note(s.ahead[0], "it gives the units of the columns")
		s.ahead = s.ahead[1:]
	}
	s.started = true
	if len(s.ahead) == 0 {
		return table.Row{}, s.err
	}
	s.last, s.ahead = s.ahead[0], s.ahead[1:]
	if word := totalWord(s.last); word != "" {
		s.totals[word] = true
	}
	return s.last, nil
}

func (s *sheet) readAhead() {
	row, err := s.Reader.Read()
	switch {
	case errors.Is(err, io.EOF):
		s.err = err
		s.trimFooter()
	case err != nil:
		s.err = withEncodingHint(err)
	case s.IsHeader(row.Cells):
		s.note(row, "it repeats the header")
	case strings.HasPrefix(row.Cells[0], "# ") && hasOneCell(row):
		s.note(row, "it is a comment")
	default:
		for i, cell := range row.Cells {
			row.Cells[i] = csvtable.Unguard(cell)
		}
		s.ahead = append(s.ahead, row)
	}
}

// remark matches such last lines as "Source: census", "* estimated", "(300 rows)" and the end of a block of Markdown.
var remark = regexp.MustCompile("^(```$|[*(©]|#[^0-9]|[^:]*\\pL: )")

func (s *sheet) trimFooter() {
	data := len(s.ahead)
	for i := len(s.ahead) - 1; i > 0; i-- {
		row, word := s.ahead[i], totalWord(s.ahead[i])
		isData := func(r table.Row) bool { return totalWord(r) == word }
		if hasOneCell(row) && (remark.MatchString(row.Cells[0]) || s.isSetApart(i)) {
			s.note(row, "it is a remark below the table")
		} else if word != "" && !s.totals[word] && !slices.ContainsFunc(s.ahead[:i], isData) && !isGrade(word, s.ahead[i-1]) {
			s.note(row, "it holds totals")
		} else {
			break
		}
		data = i
	}
	s.ahead = s.ahead[:data]
}

// isSetApart reports whether a blank line parts a row of words from the table.
func (s *sheet) isSetApart(i int) bool {
	for ; i > 0 && hasOneCell(s.ahead[i]) && strings.Contains(s.ahead[i].Cells[0], " "); i-- {
		above := s.ahead[i-1]
		if s.ahead[i].Line > above.Line+1+strings.Count(strings.Join(above.Cells, ""), "\n") {
			return true
		}
	}
	return false
}

// hasOneCell is false in a narrow table, where a text that lacks its label looks just so.
func hasOneCell(row table.Row) bool {
	return (len(row.Cells) > 2 || row.Cells[0] == "```") && !slices.ContainsFunc(row.Cells[1:], func(cell string) bool { return cell != "" })
}

var totalWords = []string{
	"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt", "gesamtergebnis",
	"totale", "totaal", "total général", "total general", "suma", "summa", "итого", "合计", "合計", "합계",
}

// isGrade reports whether a word for a total is as likely a value: "average" is no total below "good".
func isGrade(word string, above table.Row) bool {
	return (word == "average" || word == "mean") && totalWord(above) == "" && !isQuantity(above.Cells[0])
}

// totalWord returns the word that a row starts with, if that names a total and only numbers follow.
func totalWord(row table.Row) string {
	first := slices.IndexFunc(row.Cells, func(cell string) bool { return cell != "" })
	if first < 0 || row.Cells[first][0] <= '9' {
		return ""
	}
	label, rest := strings.TrimSuffix(row.Cells[first], ":"), row.Cells[first+1:]
	word := slices.IndexFunc(totalWords, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
	if word < 0 || !slices.ContainsFunc(rest, isQuantity) || slices.ContainsFunc(rest, func(cell string) bool { return !isBlank(cell) && !isQuantity(cell) }) {
		return ""
	}
	return totalWords[word]
}

func isQuantity(cell string) bool {
	number, _ := table.SplitUnit(cell)
	return table.IsNumber(number)
}

func isBlank(cell string) bool { return cell == "-" || table.IsMissing(cell) }

// isUnits reports whether a row has words or dashes above columns of numbers, and little else.
func isUnits(row table.Row, below []table.Row) bool {
	if slices.ContainsFunc(row.Cells, isQuantity) {
		return false
	}
	units, dashes, others := 0, 0, 0
	for i, cell := range row.Cells {
		numbers := slices.ContainsFunc(below, func(r table.Row) bool { return isQuantity(r.Cells[i]) }) &&
			!slices.ContainsFunc(below, func(r table.Row) bool { return !isBlank(r.Cells[i]) && !isQuantity(r.Cells[i]) })
		switch {
		case cell == "-" && numbers:
			dashes++
		case isBlank(cell):
		case !numbers:
			others++
		case len(cell) > 24 || strings.ContainsAny(cell, "0456789"): // A faulty number, though m2 and 1/s are units.
			return false
		default:
			units++
		}
	}
	return len(row.Cells) > 1 && (units > others || others == 0 && dashes > 0)
}
