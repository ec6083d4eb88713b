package tabular

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// surveyOf surveys a table of 200 rows whose first column has these cells.
func surveyOf(t *testing.T, cell func(i int) string, label int) *survey {
	t.Helper()
	content := csvOf("x,y", 200, 1, func(i int, _ *rand.Rand) string { return fmt.Sprintf("%q,%d", cell(i), i%2) })
	s, err := surveyTable(t.Context(), tableWith(t, content), label, []int{1 - label}, io.Discard)
	expect.NoError(t, err)
	return s
}

func inTurn(cells ...string) func(int) string {
	return func(i int) string { return cells[i%len(cells)] }
}

// counting formats a number that takes so many values.
func counting(format string, values int) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i*7%values) }
}

func butSometimes(stray string, every int, usual func(int) string) func(int) string {
	return func(i int) string { return []string{stray, usual(i)}[min(i%every, 1)] }
}

func TestKindsAreGuessed(t *testing.T) {
	for _, c := range []struct {
		name string
		cell func(int) string
		want Kind
	}{
		{"age", counting("%d", 60), Number},
		{"flag", inTurn("0", "1"), Number},
		{"price", counting("$%d.50", 60), Number},
		{"weight", counting("%d kg", 60), Number},
		{"income", butSometimes("unknown", 4, counting("%d", 60)), Number},
		{"income", butSometimes("-", 2, counting("%d", 60)), Number},
		{"price", counting("%d017", 200), Number},
		{"day", counting("%d", 200), Number},
		{"", counting("%d", 200), ID},
		{"instant", counting("%d", 200), ID},
		{"PassengerId", counting("%d017", 200), ID},
		{"order", counting("A-%04d", 200), ID},
		{"store_id", counting("%d", 12), Category},
		{"zip", counting("0%d134", 12), Category},
		{"children", inTurn("0", "1", "2", "3+"), Category},
		{"drive", inTurn("2WD", "4WD"), Category},
		{"member", inTurn("yes", "No", "TRUE"), Category},
		{"city", counting("New Town %d", 30), Category},
		{"flagged", inTurn("x", ""), Category},
		{"review", counting("it came in %d days", 200), Text},
		{"review", counting("商品は%d日で届きました", 200), Text},
		{"joined", counting("2024-01-1%d", 10), Date},
		{"joined", counting("2024011%d", 10), Date},
		{"joined", butSometimes("never", 3, counting("Jan 1%d, 2024", 10)), Date},
		{"country", inTurn("CH", "CH "), Constant},
		{"remark", butSometimes("checked", 200, inTurn("")), Constant},
		{"empty", inTurn("", "NA"), Constant},
	} {
		if got := surveyOf(t, c.cell, 1).guessKind(c.name, 0); got != c.want {
			t.Errorf("%q with cells like %q: got %s, want %s", c.name, c.cell(1), got, c.want)
		}
	}
}

func TestASpreadsheetsDayNumbersGetARemark(t *testing.T) {
	var log strings.Builder
	table := tableWith(t, "day,pay,y\n44937,44000,a\n,61000,b\n45120,39000,a\n")
	expect.NoError(t, expect.ErrorOf(Describe(t.Context(), table, TrainOptions{Label: "y", Progress: &log})))
	if strings.Count(log.String(), "spreadsheet's dates") != 1 || !strings.Contains(log.String(), "day  number  if these") {
		t.Errorf("got %s", &log)
	}
}

func TestAColumnWhoseWordsNeverRepeatIsLeftOut(t *testing.T) {
	table := tableWith(t, csvOf("name,x,y", 40, 1, func(i int, _ *rand.Rand) string { return fmt.Sprintf("a%d b%d,%d,%d", i, i, i%3, i%2) }))
	f, err := Describe(t.Context(), table, TrainOptions{Label: "y", Progress: io.Discard})
	if err != nil || f.Schema().Columns[0].Kind != ID {
		t.Errorf("got %v, %v", f.Schema().Columns, err)
	}
}

func TestTasksAreGuessed(t *testing.T) {
	for _, c := range []struct {
		name string
		cell func(int) string
		want Task
	}{
		{"y", inTurn("a", "b", "c"), Classification},
		{"y", inTurn("0.0", "1.0"), Classification},
		{"y", counting("%d", 10), Classification},
		{"class", counting("%d", 26), Classification},
		{"rings", counting("%d", 26), Regression},
		{"y", inTurn("0.5", "1.5", "2.25"), Regression},
		{"y", butSometimes("pending", 10, counting("%d.5 €", 60)), Regression},
	} {
		if got := surveyOf(t, c.cell, 0).guessTask(c.name, 0); got != c.want {
			t.Errorf("%q with cells like %q: got %s, want %s", c.name, c.cell(1), got, c.want)
		}
	}
}

func TestSpellingsOfAClassAreOneClass(t *testing.T) {
	for cells, want := range map[string]string{
		"10 9 9.0 9":                    "9 10",
		"Yes yes yes N no N":            "N yes",
		"caf\u00e9 cafe\u0301 café thé": "café thé",
		">50K >50K. >50K ｌｏｗ low low":   ">50K low",
		"a A b":                         "A a b",
		"f n t":                         "f n t",
	} {
		counted := tally{}
		for cell := range strings.FieldsSeq(cells) {
			counted[cell]++
		}
		if got := classesOf(counted); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", cells, got, want)
		}
	}
}

func TestWhichLabelsAreNames(t *testing.T) {
	for cell, want := range map[string]bool{"setosa": true, "Nan": true, "2nd": true, "<=50K": true, "1e3": false, "2": false, "-": false} {
		if got := isClassName(cell); got != want {
			t.Errorf("%q: got %v, want %v", cell, got, want)
		}
	}
}
