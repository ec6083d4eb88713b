package tabular

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func scorecardOf(classes ...string) *scorecard {
	if len(classes) == 0 {
		return newScorecard(Label{Name: "y", Task: Regression})
	}
	return newScorecard(Label{Name: "y", Task: Classification, Classes: classes})
}

func TestMetricsAreThoseOfScikitLearn(t *testing.T) {
	var cases []struct {
		Classes           []string
		Truths            []float64
		Answers           [][]float32
		Metrics, Baseline map[string]float64
		Confusion         [][]int
	}
	recorded, err := os.ReadFile("testdata/metrics.json")
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(recorded, &cases))
	for _, c := range cases {
		card := scorecardOf(c.Classes...)
		for i, truth := range c.Truths {
			card.add(truth, c.Answers[i])
		}
		e := card.evaluation()
		if diff := cmp.Diff([]any{c.Metrics, c.Baseline, c.Confusion}, []any{e.Metrics, e.Baseline, e.Confusion}, cmpopts.EquateApprox(1e-6, 1e-12)); diff != "" {
			t.Errorf("%d classes (-scikit-learn +ours):\n%s", len(c.Classes), diff)
		}
	}
}

func TestUndefinedMetricsAreAbsent(t *testing.T) {
	oneClass, zeros := scorecardOf("a", "b"), scorecardOf()
	for range 2 {
		oneClass.add(0, []float32{0.75, 0.25})
		zeros.add(0, []float32{1})
	}
	for absent, card := range map[string]*scorecard{"auc": oneClass, "r2": zeros, "mape": zeros, "accuracy": scorecardOf("a", "b")} {
		e := card.evaluation()
		if _, err := json.Marshal(e); err != nil || strings.Contains(e.String(), "NaN") {
			t.Errorf("%v\n%s", err, e)
		}
		if value, has := e.Metrics[absent]; has {
			t.Errorf("%s is %v", absent, value)
		}
	}
}

func TestAScorecardSamplesEvenlyPastItsRoom(t *testing.T) {
	card := scorecardOf("a", "b")
	card.sample.size = 2000
	const rows = 40_000
	for i := range rows { // The first half is ranked right, and the second ties.
		p := float32(0.5)
		if i < rows/2 {
			p = 0.25 + float32(i%2)/2
		}
		card.add(float64(i%2), []float32{1 - p, p})
	}
	e := card.evaluation()
	if len(card.truths) != 2000 || e.Metrics["accuracy"] != 0.75 || math.Abs(e.Metrics["auc"]-0.875) > 0.02 {
		t.Errorf("kept %d rows, and got %v", len(card.truths), e.Metrics)
	}
}

func TestTheTextOfAnEvaluation(t *testing.T) {
	card := scorecardOf("否", "yes\x1b[2J")
	for _, p := range []float32{0.25, 0.5, 0.75} {
		card.add(0, []float32{1 - p, p})
	}
	card.add(1, []float32{0, 1})
	e := card.evaluation()
	e.ImportanceMetric, e.Importances = "auc", []Importance{{Column: "a\nb", Drop: 0.25, Spread: 0.01}}
	const want = `Scores for y on 4 rows
                                      Model  Always 否
  Accuracy                           0.7500     0.7500
  AUC                                1.0000     0.5000
  Balanced accuracy                  0.8333     0.5000
  Precision of "yes\x1b[2J"          0.5000     0.0000
  Recall of "yes\x1b[2J"             1.0000     0.0000
  F1 of "yes\x1b[2J"                 0.6667     0.0000
  Average precision of "yes\x1b[2J"  1.0000     0.2500
  Log loss                           0.5918     0.5623

Confusion matrix: a row for each actual class, a column for each predicted one
                否  "yes\x1b[2J"
  否             2             1
  "yes\x1b[2J"   0             1

Classes
                Rows  Precision  Recall      F1
  否               3     1.0000  0.6667  0.8000
  "yes\x1b[2J"     1     0.5000  1.0000  0.6667

Importance: how far AUC falls when a column is shuffled
  "a\nb"  0.2500  ± 0.0100
`
	if diff := cmp.Diff(want, e.String()); diff != "" {
		t.Error(diff)
	}
}
