package tabular

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

//go:embed report.html
var reportSource string

var reportTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"text": naming.Printable, "short": shortName, "share": formatShare, "count": formatCount,
		"percent": func(x float64) string { return strconv.FormatFloat(100*x, 'f', 1, 64) },
	}).Parse(reportSource))
})

// WriteReport replaces the file at path with a web page of the evaluation. It has the metrics, the ROC and
// calibration curves or the residuals, the confusion matrix, the importances and the training curves.
// The page has no script, and loads nothing.
func (e *Evaluation) WriteReport(path string) error {
	if e == nil {
		return invalid("the evaluation is nil")
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error { return reportTemplate().Execute(w, e.page()) })
}

// A page is what report.html shows.
type page struct {
	*Evaluation
	File, Guess, Fall string
	Scores            []shownMetric
	Charts, Curves    []chart
	Matrix            *shownMatrix
	Mistakes          []shownMistake
	ByClass           []ClassMetrics
	Bars              []importanceBar
	TrainedOn         int
}

type shownMatrix struct {
	Compact bool
	Of      int // How many classes there are, if only the worst are shown.
	Rows    []matrixRow
}

type matrixRow struct {
	Name  string
	Cells []matrixCell
}

type matrixCell struct {
	Predicted   string
	Rows        int
	Share       float64 // of the actual class
	Shade       string
	Right, Dark bool
}

type shownMistake struct {
	Actual, Predicted string
	Rows              int
	Share             float64
}

type importanceBar struct {
	Importance
	Width, From, Reach float64 // as parts of the longest
}

func (e *Evaluation) page() page {
	p := page{
		Evaluation: e, File: e.file, Guess: e.commonestClass(), Fall: metricName(e.ImportanceMetric), Scores: e.shownMetrics(),
		Charts: e.charts(), Curves: trainingCharts(e.training), TrainedOn: e.training.Rows,
	}
	if classes := e.involvedClasses(); len(classes) > 0 {
		p.Matrix = e.shownMatrix(classes)
		if len(classes) > mostOnTerminal {
			classes = e.worstFirst(classes)
			p.Mistakes = xslices.Map(e.mistakes[:min(len(e.mistakes), 12)], func(m mistake) shownMistake {
				return shownMistake{e.Classes[m.actual].Name, e.Classes[m.predicted].Name, m.rows, float64(m.rows) / float64(e.Classes[m.actual].Rows)}
			})
		}
		p.ByClass = xslices.Pick(e.Classes, classes)
	}
	longest := 1e-3
	for _, i := range e.Importances {
		longest = max(longest, i.Drop+i.Spread)
	}
	for _, i := range e.Importances {
		part := func(x float64) float64 { return max(x, 0) / longest }
		p.Bars = append(p.Bars, importanceBar{i, part(i.Drop), part(i.Drop - i.Spread), part(i.Drop+i.Spread) - part(i.Drop-i.Spread)})
	}
	return p
}

func (e *Evaluation) shownMatrix(classes []int) *shownMatrix {
	const mostSpacious, mostShown = 12, 80
	if len(e.Confusion) != len(e.Classes) {
		return nil
	}
	m := &shownMatrix{Compact: len(classes) > mostSpacious}
	if len(classes) > mostShown {
		m.Of, classes = len(classes), slices.Sorted(slices.Values(e.worstFirst(classes)[:mostShown]))
	}
	for _, actual := range classes {
		row := matrixRow{Name: e.Classes[actual].Name}
		for _, predicted := range classes {
			cell := matrixCell{Predicted: e.Classes[predicted].Name, Rows: e.Confusion[actual][predicted], Right: actual == predicted}
			cell.Share = float64(cell.Rows) / float64(max(e.Classes[actual].Rows, 1))
			shade := math.Sqrt(cell.Share) // Rare mistakes should still show.
			cell.Shade, cell.Dark = fmt.Sprintf("%.2f", shade), shade > 0.7
			row.Cells = append(row.Cells, cell)
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

// formatCount groups the thousands.
func formatCount(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
