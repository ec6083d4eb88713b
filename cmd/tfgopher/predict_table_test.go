package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/tabular"
)

// A workplace is a folder in which to run the command.
type workplace struct {
	*testing.T
	dir string
}

func (w workplace) put(name, content string) string {
	w.Helper()
	expect.NoError(w, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
	return filepath.Join(w.dir, name)
}

func (w workplace) try(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = run(w.Context(), args, strings.NewReader(""), &out, &errs)
	return out.String(), errs.String(), status
}

func (w workplace) do(args ...string) (stdout, stderr string) {
	w.Helper()
	stdout, stderr, status := w.try(args...)
	if status != 0 {
		w.Fatalf("%q failed: %s", args, stderr)
	}
	return stdout, stderr
}

// column returns one column of a text in CSV.
func (w workplace) column(text, name string) (cells []string) {
	w.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	expect.NoError(w, err)
	if !slices.Contains(rows[0], name) {
		w.Fatalf("%q is not among %q", name, rows[0])
	}
	for _, row := range rows[1:] {
		cells = append(cells, row[slices.Index(rows[0], name)])
	}
	return cells
}

// subscribers leave if their balance is low, and all the more on the basic plan.
func subscribers(rows int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), "id,balance,plan,joined,left\n"
	for i := range rows {
		balance, plan, left := 2000*random.NormFloat64(), []string{"basic", "Café pro"}[random.IntN(2)], "No"
		if balance < -700 || plan == "basic" && balance < 700 {
			left = "Yes"
		}
		text += fmt.Sprintf("%d,%.2f,%s,2024-%02d-%02d,%s\n", i, balance, plan, 1+random.IntN(12), 1+random.IntN(28), left)
	}
	return text
}

func TestFromATableToAnswers(t *testing.T) {
	w, clean := workplace{t, t.TempDir()}, subscribers(200)
	table, model, export := w.put("clean.csv", clean), filepath.Join(w.dir, "m.keras"), filepath.Join(w.dir, "export")
	w.do("train", "--x", table, "--label", "left", "--out", model, "--epochs", "10")
	w.do("export", model, export)
	scored, _ := w.do("predict", model, "--x", table)
	if want := "id,balance,plan,joined,left,prediction,probability_No,probability_Yes\n"; !strings.HasPrefix(scored, want) {
		t.Fatalf("got %.200q", scored)
	}
	expectSame := func(w workplace, got string) {
		w.Helper()
		if !slices.Equal(w.column(got, "prediction"), w.column(scored, "prediction")) {
			w.Fatalf("the predictions differ:\n%.500s", got)
		}
		for i, cell := range w.column(got, "probability_Yes") {
			p, _ := strconv.ParseFloat(cell, 64)
			if want, _ := strconv.ParseFloat(w.column(scored, "probability_Yes")[i], 64); math.Abs(p-want) > 1e-5 {
				w.Fatalf("row %d has %v, want %v", i, p, want)
			}
		}
	}

	t.Run("export", func(t *testing.T) {
		w := workplace{t, w.dir}
		got, _ := w.do("predict", export, "--x", table)
		expectSame(w, got)
	})
	t.Run("formats", func(t *testing.T) {
		w := workplace{t, w.dir}
		for _, name := range []string{"a.parquet", "a.jsonl.gz", "a.tsv"} {
			w.do("predict", model, "--x", table, "--out", filepath.Join(w.dir, name))
			got, _ := w.do("predict", model, "--x", filepath.Join(w.dir, name))
			expectSame(w, got)
		}
	})
	t.Run("as people save it", func(t *testing.T) {
		w := workplace{t, w.dir}
		replace := func(text, pattern, with string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(text, with)
		}
		german := replace(replace(strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(clean), `(\d)(\d{3},)`, "$1.$2"), `2024-(..)-(..)`, "$2.$1.2024")
		for _, content := range []string{
			"\ufeffKunden;;;;\r\n;;;;\r\n" + german + "Summe;12,5;;;\r\n",
			replace(replace(clean, `,-([\d.]+)`, ",($1)"), "left\n", "left\n,$,,,\n"),
			replace(clean, `(?m)^(.*?),(.*?),(.*?),(.*?),.*$`, "$4, $3 ,\"x, y\",$2"),
			strings.NewReplacer("Café pro", "cafe\u0301  PRO", "balance", "Balance ").Replace(clean),
		} {
			got, _ := w.do("predict", model, "--x", w.put("saved.csv", content))
			expectSame(w, got)
		}
	})
	t.Run("doubts", func(t *testing.T) {
		w := workplace{t, w.dir}
		for row, want := range map[string]string{
			"5;basik;2024-01-02":     `Column "plan" has a value that is new to the model in 1 row, such as "basik" in line 2`,
			"1.234;basic;2024-01-02": `line 2, column "balance": "1.234" could mean 1.234 or 1234; set the decimal mark with --decimal`,
			"5;basic;01/02/2024":     "the day or the month first",
			"5;caf\xe9;2024-01-02":   "--encoding windows-1252",
		} {
			if _, stderr, _ := w.try("predict", model, "--x", w.put("doubt.csv", "balance;plan;joined\n"+row)); !strings.Contains(stderr, want) {
				t.Errorf("%q gave %q", row, stderr)
			}
		}
	})
	t.Run("evaluate", func(t *testing.T) {
		w := workplace{t, w.dir}
		report := filepath.Join(w.dir, "report.html")
		text, _ := w.do("evaluate", export, "--x", table, "--json", "--report", report)
		var e tabular.Evaluation
		expect.NoError(t, json.Unmarshal([]byte(text), &e))
		right, labels := 0, w.column(scored, "left")
		for i, class := range w.column(scored, "prediction") {
			if class == labels[i] {
				right++
			}
		}
		if e.Metrics["accuracy"] != float64(right)/200 || e.Metrics["auc"] < 0.9 || e.Importances[0].Column != "balance" {
			t.Errorf("%d rows are right, and got %s", right, text)
		}
		if page, err := os.ReadFile(report); err != nil || !strings.Contains(string(page), "Held out") {
			t.Errorf("the report has no training curves: %v", err)
		}
		if text, _ = w.do("evaluate", model, "--x", table, "--label", "left", "--importance=false"); !strings.Contains(text, "Confusion matrix") || strings.Contains(text, "Importance") {
			t.Errorf("got %s", text)
		}
	})
	t.Run("refusals", func(t *testing.T) {
		w := workplace{t, w.dir}
		for want, args := range map[string][]string{
			"end it in .csv":          {"predict", model, "--x", table, "--out", model},
			"ends in .html":           {"evaluate", model, "--x", table, "--report", table},
			"leave out --features":    {"predict", model, "--x", table, "--features", "id"},
			"images need a model":     {"predict", model, "--x", w.dir},
			"the file does not exist": {"predict", model, "--x", table + ".gz"},
		} {
			if _, stderr, status := w.try(args...); status != 1 || !strings.Contains(stderr, want) {
				t.Errorf("%q gave %d and %q", args, status, stderr)
			}
		}
	})
}

func TestPredictTakesATableForAModelWithoutNames(t *testing.T) {
	w := workplace{t, t.TempDir()}
	m, err := keras.Sequential(keras.Input(2), &layers.Softmax{})
	expect.NoError(t, err)
	defer m.Close()
	model, table := filepath.Join(w.dir, "m.keras"), w.put("t.csv", "id,a,b\n1,0,200\n")
	expect.NoError(t, m.Save(t.Context(), model))
	if _, stderr, _ := w.try("predict", model, "--x", table); !strings.Contains(stderr, "--features") {
		t.Errorf("got %q", stderr)
	}
	if got, _ := w.do("predict", model, "--x", table, "--features", "b,a", "--classes", "B,A"); got != "id,a,b,prediction,probability_B,probability_A\n1,0,200,B,1,0\n" {
		t.Errorf("got %q", got)
	}
}

func TestCellsCannotSteerATerminal(t *testing.T) {
	var shown strings.Builder
	if _, err := fmt.Fprint(withoutControls(&shown), "é\x1b[2J,\u009b\r\n"); err != nil || shown.String() != "é\ufffd[2J,\ufffd\ufffd\n" {
		t.Errorf("got %q, %v", shown.String(), err)
	}
}
