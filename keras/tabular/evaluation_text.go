package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A metric is one of an evaluation's, for people.
type metric struct{ key, name, meaning string }

// knownMetrics is in the order in which they are shown.
var knownMetrics = []metric{
	{"accuracy", "Accuracy", "The share of rows that got the right class."},
	{"auc", "AUC", "How often a row of the class gets a higher probability than one of another."},
	{"balanced_accuracy", "Balanced accuracy", "The accuracy if all classes were equally common."},
	{"precision", "Precision", "The share of rows taken for the class that are of it."},
	{"recall", "Recall", "The share of the class's rows that were found."},
	{"f1", "F1", "Precision and recall in one number."},
	{"average_precision", "Average precision", "The mean precision over all thresholds."},
	{"macro_precision", "Macro precision", "The mean of the classes' precisions."},
	{"macro_recall", "Macro recall", "The mean of the classes' recalls."},
	{"macro_f1", "Macro F1", "The mean of the classes' F1."},
	{"log_loss", "Log loss", "How surprised the model is by the right class. Lower is better."},
	{"r2", "R²", "The share of the label's variance that the model explains."},
	{"rmse", "RMSE", "The root of the mean squared error. Lower is better."},
	{"mae", "MAE", "The mean size of an error. Lower is better."},
	{"median_absolute_error", "Median error", "Half of the errors are smaller. Lower is better."},
	{"mape", "MAPE", "The mean error as a share of the label. Lower is better."},
}

// metricName spells that of the importances as it stands in a sentence.
func metricName(key string) string {
	return cmp.Or(map[string]string{"auc": "AUC", "r2": "R²"}[key], key)
}

// A shownMetric is a row of the table of scores.
type shownMetric struct{ Name, Class, Meaning, Value, Baseline string }

func (e *Evaluation) shownMetrics() (shown []shownMetric) {
	format := formatShare
	if e.Task == Regression {
		format = formatMetric
	}
	for _, m := range knownMetrics {
		value, ok := e.Metrics[m.key]
		if !ok {
			continue
		}
		s := shownMetric{Name: m.name, Meaning: m.meaning, Value: format(value)}
		if guess, ok := e.Baseline[m.key]; ok {
			s.Baseline = format(guess)
		}
		if slices.Contains([]string{"precision", "recall", "f1", "average_precision"}, m.key) && len(e.Classes) > 1 {
			s.Class = e.Classes[1].Name
		}
		shown = append(shown, s)
	}
	return shown
}

// formatMetric gives about four digits.
func formatMetric(x float64) string {
	switch size := math.Abs(x); {
	case size >= 1e12 || size != 0 && size < 1e-3:
		return strconv.FormatFloat(x, 'e', 2, 64)
	case size >= 10:
		return strconv.FormatFloat(x, 'f', max(0, 3-int(math.Log10(size))), 64)
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}

// commonestClass is the one that the baseline guesses. It is empty for a regression.
func (e *Evaluation) commonestClass() string {
	if len(e.Classes) == 0 {
		return ""
	}
	return slices.MaxFunc(e.Classes, func(a, b ClassMetrics) int { return a.Rows - b.Rows }).Name
}

// scoresText is the table of the metrics, beside those of the baseline.
func (e *Evaluation) scoresText() string {
	guess := "Always the mean"
	if e.Task == Classification {
		guess = "Always " + shortName(e.commonestClass(), 24)
	}
	lines := [][]string{{"", "Model", guess}}
	for _, m := range e.shownMetrics() {
		if m.Class != "" {
			m.Name += " of " + shortName(m.Class, 24)
		}
		lines = append(lines, []string{m.Name, m.Value, m.Baseline})
	}
	return alignColumns(lines, 1)
}

// String returns the evaluation as "tfgopher evaluate" prints it. Of many classes it shows the worst.
func (e *Evaluation) String() string {
	if e == nil {
		return "<nil>"
	}
	subject := "Scores"
	if e.Label != "" {
		subject += " for " + naming.Printable(e.Label)
	}
	parts := []string{fmt.Sprintf("%s on %d rows\n%s", subject, e.Rows, e.scoresText())}
	if shown := e.involvedClasses(); len(shown) > 0 {
		parts = append(parts, e.confusionText(shown), e.classesText(shown))
	}
	if len(e.Importances) > 0 {
		parts = append(parts, e.importancesText())
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// involvedClasses returns the places of those that some row has, or was taken for.
func (e *Evaluation) involvedClasses() []int {
	return slices.DeleteFunc(xslices.Range(0, len(e.Classes)), func(i int) bool { return e.Classes[i].Rows+e.Classes[i].Predicted == 0 })
}

// mostOnTerminal is how many classes fit side by side.
const mostOnTerminal = 20

func (e *Evaluation) confusionText(classes []int) string {
	const nameWidth, lineWidth = 40, 100
	name := func(class int) string { return shortName(e.Classes[class].Name, nameWidth) }
	if len(classes) > mostOnTerminal || len(e.Confusion) != len(e.Classes) {
		lines := [][]string{{"Actual", "Predicted", "Rows"}}
		for _, m := range e.mistakes[:min(len(e.mistakes), mostOnTerminal)] {
			lines = append(lines, []string{name(m.actual), name(m.predicted), strconv.Itoa(m.rows)})
		}
		if len(lines) == 1 {
			return ""
		}
		return "The commonest confusions\n" + alignColumns(lines, 2)
	}
	lines := [][]string{append([]string{""}, xslices.Map(classes, name)...)}
	for _, actual := range classes {
		lines = append(lines, append([]string{name(actual)}, xslices.Map(xslices.Pick(e.Confusion[actual], classes), strconv.Itoa)...))
	}
	if head, _, _ := strings.Cut(alignColumns(lines, 1), "\n"); uniseg.StringWidth(head) > lineWidth {
		for i := 1; i < len(lines); i++ {
			lines[0][i] = fmt.Sprintf("(%d)", i)
			lines[i][0] = lines[0][i] + " " + lines[i][0]
		}
	}
	return "Confusion matrix: a row for each actual class, a column for each predicted one\n" + alignColumns(lines, 1)
}

// worstFirst sorts classes by their F1.
func (e *Evaluation) worstFirst(classes []int) []int {
	return slices.SortedStableFunc(slices.Values(classes), func(a, b int) int { return cmp.Compare(e.Classes[a].F1, e.Classes[b].F1) })
}

func (e *Evaluation) classesText(classes []int) string {
	title := "Classes"
	if len(classes) > mostOnTerminal {
		title, classes = fmt.Sprintf("The 10 worst of %d classes", len(classes)), e.worstFirst(classes)[:10]
	}
	lines := [][]string{{"", "Rows", "Precision", "Recall", "F1"}}
	for _, c := range xslices.Pick(e.Classes, classes) {
		lines = append(lines, []string{shortName(c.Name, 50), strconv.Itoa(c.Rows), formatShare(c.Precision), formatShare(c.Recall), formatShare(c.F1)})
	}
	return title + "\n" + alignColumns(lines, 1)
}

func formatShare(x float64) string {
	if math.Abs(x) < 0.00005 {
		x = 0 // and not -0.0000
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}

func (e *Evaluation) importancesText() string {
	var lines [][]string
	for _, i := range e.Importances {
		lines = append(lines, []string{shortName(i.Column, 50), formatShare(i.Drop), "± " + formatShare(i.Spread)})
	}
	return fmt.Sprintf("Importance: how far %s falls when a column is shuffled\n%s", metricName(e.ImportanceMetric), alignColumns(lines, 1))
}

// shortName is safe for a terminal. It drops the middle of a long name, since names often differ only at one end.
func shortName(name string, most int) string {
	runes := []rune(naming.Printable(name))
	if len(runes) <= most {
		return string(runes)
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-1)/2:])
}

// alignColumns indents a table. So many of its first columns are flush left, and the others flush right.
func alignColumns(lines [][]string, left int) string {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		var aligned strings.Builder
		for i, cell := range line {
			if padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)); i < left {
				aligned.WriteString("  " + cell + padding)
			} else {
				aligned.WriteString("  " + padding + cell)
			}
		}
		text.WriteString(strings.TrimRight(aligned.String(), " ") + "\n")
	}
	return text.String()
}
