package tabular

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func TestImportancesAreWhatTheFormulaGives(t *testing.T) {
	var content strings.Builder
	content.WriteString("y,c,b,a\n")
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		a, b := 2*random.NormFloat64(), random.NormFloat64()
		fmt.Fprintf(&content, "%f,w%d,%f,%f\n", a-b, i%3, b, a)
	}
	rows, m := tableWith(t, content.String()+"NA,w,1,1\n"), modelOf(t, difference, SignatureOptions{Label: "y"})
	e, err := m.Evaluate(t.Context(), rows, EvaluateOptions{Progress: io.Discard})
	expect.NoError(t, err)
	// Shuffling a term adds twice its variance to the squared error, and the label's variance is 5.
	for i, want := range []Importance{{Column: "a", Drop: 8.0 / 5}, {Column: "b", Drop: 2.0 / 5}, {Column: "c"}} {
		if got := e.Importances[i]; got.Column != want.Column || math.Abs(got.Drop-want.Drop) > want.Drop/10 || (got.Spread > 0) != (want.Drop > 0) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if e.Rows != 3000 || e.ImportanceMetric != "r2" || e.Metrics["r2"] < 0.9999 || !slices.Equal(e.Notes, []string{`Left out 1 row with no value for "y"`}) {
		t.Errorf("got %s%q", e, e.Notes)
	}
	again, err := m.Evaluate(t.Context(), rows, EvaluateOptions{Progress: io.Discard})
	if err != nil || again.String() != e.String() {
		t.Errorf("a second run gave %s%v", again, err)
	}
}

func TestEvaluationMatchesClassesByName(t *testing.T) {
	m := modelOf(t, difference, SignatureOptions{Classes: []string{"thé", "café"}})
	evaluate := func(content, label string) (*Evaluation, error) {
		return m.Evaluate(t.Context(), tableWith(t, "a,b,c,drink\n"+content), EvaluateOptions{Label: label, Progress: io.Discard})
	}
	e, err := evaluate("1,0,,cafe\u0301\n1,0,,CAFÉ\n1,0,,thé\n0,0,,thé\n0,0,,milk\n0,0,,\n", "Drink")
	expect.NoError(t, err)
	if diff := cmp.Diff([][]int{{1, 1, 0}, {0, 2, 0}, {1, 0, 0}}, e.Confusion); diff != "" || e.Classes[2].Name != "milk" || e.Metrics["accuracy"] != 0.6 {
		t.Errorf("%s%s", diff, e)
	}
	if notes := strings.Join(e.Notes, "\n"); !strings.Contains(notes, `wrong 1 row of a class that the model lacks: ["milk"]`) {
		t.Errorf("the notes are %q", notes)
	}
	var many strings.Builder
	for i := range mostForeignClasses + 1 {
		fmt.Fprintf(&many, "1,0,,other %d\n", i)
	}
	for _, c := range []struct{ content, label, want string }{
		{"1,0,,milk\n", "drink", `has the classes ["milk"], and the model has ["thé" "café"]`},
		{many.String(), "drink", "limit of 100 classes"},
		{"1,0,,\n", "drink", "has no row with a value"},
		{"1,0,,thé\n", "", "does not know the name of its label"},
		{"1,0,,thé\n", "a", "is a feature"},
		{"1,0,,thé\n", "food", `no column is called "food"`},
	} {
		expect.Error(t, expect.ErrorOf(evaluate(c.content, c.label)), c.want)
	}
}

func reportOf(t *testing.T, e *Evaluation) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	expect.NoError(t, e.WriteReport(path))
	page, err := os.ReadFile(path)
	expect.NoError(t, err)
	if found := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|<script|<img|src=[^&]|href=|url\(|\x1b`).Find(page); found != nil {
		t.Errorf("the page has %q", found)
	}
	return string(page)
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.3000s", part, text)
		}
	}
}

func TestUsersTextStaysTextInTheReport(t *testing.T) {
	const markup = `"><script>x</script>`
	card := newScorecard(Label{Name: markup, Task: Classification, Classes: []string{"\x1b[0m" + markup, markup}})
	card.add(0, []float32{0.75, 0.25})
	card.add(1, []float32{0.25, 0.75})
	e := card.evaluation()
	e.file, e.Notes, e.ImportanceMetric, e.Importances = markup, []string{markup}, "auc", []Importance{{Column: markup, Drop: -0.1}}
	e.training = Training{Curves: map[string][]float64{markup: {1}, "loss": {2, 1}, "val_loss": {2, 3}, "none": nil}, BestEpoch: 1}
	expectParts(t, reportOf(t, e), "&#34;&gt;&lt;script&gt;x", "ROC curve", "Calibration", "Confusion matrix", "Importance of each column", "Held out", "Kept: epoch 1")
}

func TestTheReportOfARegression(t *testing.T) {
	for _, estimates := range [][]float32{{0}, {5, 5}, {1e-30, 2e-30}, {-3e38, 3e38}, {1e9, 1e9 + 64}} {
		card := scorecardOf()
		for _, estimate := range estimates {
			card.add(float64(estimates[0]), []float32{estimate})
		}
		expectParts(t, reportOf(t, card.evaluation()), "Actual against predicted", "Residuals")
	}
}

func TestOfManyClassesTheWorstAreShown(t *testing.T) {
	names := make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprintf("class %d", i)
	}
	card := scorecardOf(names...)
	for i := range 2 * len(names) {
		answer := make([]float32, len(names))
		answer[min(i/2, 98)] = 1
		card.add(float64(i/2), answer)
	}
	e := card.evaluation()
	expectParts(t, e.String(), "The commonest confusions\n  Actual    Predicted  Rows\n  class 99  class 98      2\n", "The 10 worst of 100 classes")
	expectParts(t, reportOf(t, e), "The 80 worst of 100 classes", "2 of “class 99” taken for “class 98”")
}
