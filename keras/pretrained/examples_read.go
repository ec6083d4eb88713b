package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/imagefiles"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// labelColumn is the label's key among the columns. Those of the texts are the names of their inputs.
const labelColumn = "label"

// A Table has rows of text under a header, as a tabular.Table does.
type Table interface {
	Header() []string
	Rows(ctx context.Context) iter.Seq2[[]string, error]
}

// TableOptions are the settings of [ReadTable].
type TableOptions struct {
	// Texts names one column, or two for pairs. The default is "text" and any "text_pair",
	// or else the one or two columns that have the longest sentences.
	Texts []string
	// Label names the column of the targets. Without one, the table must have pairs that match.
	Label string
	// Scores takes the labels for numbers, and not for classes.
	Scores bool
}

// ReadTable returns the rows of a table as examples, but for those whose label is empty.
func ReadTable(ctx context.Context, t Table, o TableOptions) (Examples, error) {
	if t == nil || len(o.Texts) > 2 || o.Scores && o.Label == "" {
		return Examples{}, invalid("want a table, at most two columns of text, and a Label for Scores; got the texts %.60q", o.Texts)
	}
	header := t.Header()
	columns, label := table.NewColumns(table.Origin{File: "the table"}, header, nil), -1
	var err error
	if o.Label != "" {
		if label, err = columns.Column(o.Label); err != nil {
			return Examples{}, err
		}
	}
	if len(o.Texts) == 0 {
		if o.Texts, err = guessTexts(ctx, t, columns, label); err != nil {
			return Examples{}, err
		}
	}
	texts, err := xslices.TryMap(o.Texts, columns.Column)
	switch {
	case err != nil:
		return Examples{}, err
	case slices.Contains(texts, label):
		return Examples{}, invalid("the column %.80q cannot be both a text and the label", o.Label)
	case label < 0 && len(texts) < 2:
		return Examples{}, fmt.Errorf("%w; %w", invalid("the table has neither a label nor pairs of texts"),
			advice.New("set Label, or two Texts", "name the column to predict with --label, or two columns that match with --features"))
	}
	e := Examples{Columns: map[string]string{}}
	for i, column := range texts {
		e.Columns[[]string{textInput, pairInput}[i]] = header[column]
	}
	if label >= 0 {
		e.Columns[labelColumn] = header[label]
	}
	number := 0
	for row, err := range t.Rows(ctx) {
		if number++; err == nil && len(row) != len(header) {
			err = invalid("row %d has %d cells, and the header %d", number, len(row), len(header))
		}
		if err == nil {
			err = e.addRow(row, number, texts, label, o.Scores)
		}
		if err != nil {
			return Examples{}, err
		}
	}
	if e.len() == 0 {
		return Examples{}, invalid("the table has no row to learn from")
	}
	return e, nil
}

func (e *Examples) addRow(row []string, number int, texts []int, label int, scores bool) error {
	if label >= 0 {
		cell := strings.TrimSpace(row[label])
		score, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 32)
		switch {
		case cell == "" || scores && table.IsMissing(cell):
			return nil
		case !scores:
			e.Labels = append(e.Labels, cell)
		case err != nil || math.IsInf(score, 0):
			return invalid("row %d: the score %.80q is not a finite number", number, cell)
		default:
			e.Scores = append(e.Scores, []float32{float32(score)})
		}
	}
	if e.Texts = append(e.Texts, row[texts[0]]); len(texts) > 1 {
		e.Pairs = append(e.Pairs, row[texts[1]])
	}
	return nil
}

const (
	guessedRows = 1000
	// leastLetters is how many the cells of a second column of text have on average. Names and codes have fewer.
	leastLetters = 16
)

func guessTexts(ctx context.Context, t Table, columns *table.Columns, label int) ([]string, error) {
	if at, err := columns.Column(textInput); err == nil && at != label {
		if columns.Has(pairInput) {
			return []string{textInput, pairInput}, nil
		}
		if label >= 0 {
			return []string{textInput}, nil
		}
	}
	header := t.Header()
	letters, rows := make([]int, len(header)), 0
	for row, err := range t.Rows(ctx) {
		if err != nil {
			return nil, err
		}
		for i, cell := range row[:min(len(row), len(header))] {
			letters[i] += sentenceLetters(cell)
		}
		if rows++; rows == guessedRows {
			break
		}
	}
	others := slices.DeleteFunc(xslices.Range(0, len(header)), func(column int) bool { return column == label })
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(letters[b], letters[a]) })
	switch {
	case len(others) == 0 || len(others) > 1 && letters[others[0]] == 0:
		return nil, fmt.Errorf("%w; %w", invalid("no column of the table holds sentences; it has %.40q", header[:min(len(header), 20)]),
			advice.New("name one in Texts", "name one with --features"))
	case len(others) > 1 && (letters[others[1]] >= leastLetters*rows || label < 0 && len(others) == 2):
		others = slices.Sorted(slices.Values(others[:2]))
	default:
		others = others[:1]
	}
	return xslices.Pick(header, others), nil
}

// sentenceLetters counts none in what is one word of ASCII, such as an id or an address.
func sentenceLetters(cell string) (letters int) {
	if !strings.ContainsFunc(strings.TrimSpace(cell), func(r rune) bool { return r == ' ' || r > unicode.MaxASCII }) {
		return 0
	}
	for _, r := range cell {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return letters
}

// ReadImageFolder lists a folder that has a subfolder of images for each class. It calls skip, which
// may be nil, with each other file that is not hidden.
func ReadImageFolder(dir string, skip func(path string, reason error)) (Examples, error) {
	if skip == nil {
		skip = func(string, error) {}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Examples{}, err
	}
	var e Examples
	for _, entry := range entries {
		if imagefiles.IsHidden(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			skip(path, cmp.Or(err, invalid("it is not in the subfolder of a class")))
			continue
		}
		files, err := imagefiles.List(path, skip)
		if err != nil {
			return Examples{}, err
		}
		e.ImageFiles, e.Labels = append(e.ImageFiles, files...), append(e.Labels, slices.Repeat([]string{entry.Name()}, len(files))...)
	}
	if e.len() == 0 {
		return Examples{}, tf.Errorf(tf.NotFound, "%s has no subfolder with images; put those of each class in one", dir)
	}
	return e, nil
}
