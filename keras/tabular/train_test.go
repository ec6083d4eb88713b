package tabular

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// csvOf returns a table whose rows are drawn with a seed.
func csvOf(header string, rows int, seed uint64, row func(i int, random *rand.Rand) string) string {
	lines, random := []string{header}, rand.New(rand.NewPCG(seed, 0))
	for i := range rows {
		lines = append(lines, row(i, random))
	}
	return strings.Join(lines, "\n") + "\n"
}

// orders has a column of each kind, and each matters to the label.
func orders(rows int, seed uint64) string {
	return csvOf("id,amount/€,city,shop,placed,gift,note,currency,late", rows, seed, func(i int, random *rand.Rand) string {
		amount, city, shop, gift := math.Exp(3*random.NormFloat64()), random.IntN(3), random.IntN(80), random.IntN(2)
		placed := time.Date(2023, 1, 1+random.IntN(700), random.IntN(24), 30, 0, 0, time.UTC)
		urgent := random.IntN(2)
		note := fmt.Sprintf("Please deliver %s to door %d", []string{"whenever", "VITE à côté"}[urgent], random.IntN(200))
		weekend := boolToFloat(placed.Weekday()%6 == 0)
		risk := math.Log(amount)/3 + float64(city+gift+2*urgent+shop%2) + 2*weekend - 3.6
		cell := fmt.Sprintf("%.4f", amount)
		if i%10 == 0 {
			cell = []string{"", "NA", "?"}[i/10%3]
		}
		return fmt.Sprintf("%d,%s,%s,s%d,%s,%s,%s,EUR,%s", i, cell, []string{"Zürich", "Köln", "Paris"}[city], shop,
			placed.Format("02/01/2006 15:04"), []string{"no", "yes"}[gift], note, map[bool]string{false: "à temps", true: "tard"}[risk > 0])
	})
}

func trained(t *testing.T, content string, o TrainOptions) (m *Model, log string) {
	t.Helper()
	var progress strings.Builder
	o.Progress = &progress
	m, err := Train(t.Context(), tableWith(t, content), o)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, m.Close()) })
	return m, progress.String()
}

// answersTo returns the model's numbers for all rows of a table.
func answersTo(t *testing.T, m *Model, content string) *tf.Tensor {
	t.Helper()
	table := tableWith(t, content)
	encoder, err := m.encoder(t.Context(), table)
	expect.NoError(t, err)
	for rows, err := range batchesOf(table.source.Rows(t.Context()), 10_000) {
		expect.NoError(t, err)
		inputs, err := encoder.encode(rows)
		expect.NoError(t, err)
		all, err := m.answer(t.Context(), inputs)
		expect.NoError(t, err)
		return tf.FromSlice(all[0].values, len(rows), all[0].width)
	}
	return nil
}

func metricOn(t *testing.T, m *Model, content, name string) float64 {
	t.Helper()
	e, err := m.Evaluate(t.Context(), tableWith(t, content), EvaluateOptions{NoImportances: true, Progress: io.Discard})
	expect.NoError(t, err)
	return e.Metrics[name]
}

func TestTrainLearnsFromEachKindOfColumn(t *testing.T) {
	m, log := trained(t, orders(900, 1), TrainOptions{Label: "late", Epochs: 25})
	expectParts(t, strings.Join(strings.Fields(log), " "), "id id left out", "amount/€ number 90 missing", "city category 3 values", "placed date day-first",
		"note text", "currency constant left out", `classification of "late" into 2 classes, ["tard" "à temps"]`, "Scores on all 900 rows", "Always")
	auc, record := metricOn(t, m, orders(600, 2), "auc"), m.Schema().Training
	if auc < 0.95 || record.Scores["auc"] > auc+0.02 || record.Baseline["auc"] != 0.5 {
		t.Errorf("got an AUC of %v on new rows, and the scores %v beside %v", auc, record.Scores, record.Baseline)
	}
	if held := record.Curves["val_loss"]; record.Rows != 900 || len(held) != len(record.Curves["loss"]) || held[record.BestEpoch-1] != slices.Min(held) {
		t.Errorf("got the record %+v", record)
	}
}

func TestScoresOnNoiseAreNoBetterThanChance(t *testing.T) {
	m, _ := trained(t, csvOf("a,b,c,y", 300, 1, func(_ int, random *rand.Rand) string {
		return fmt.Sprint(random.Float64(), ",", random.Float64(), ",k", random.IntN(40), ",", random.NormFloat64())
	}), TrainOptions{Label: "y"})
	if record := m.Schema().Training; math.Abs(record.Scores["r2"]) > 0.05 || len(record.Curves["loss"]) > record.BestEpoch+50 {
		t.Errorf("got R² %v, after %d epochs of which %d was the best", record.Scores["r2"], len(record.Curves["loss"]), record.BestEpoch)
	}
}

func TestUselessColumnsDoNotHideAnInteraction(t *testing.T) {
	rows := func(n int, seed uint64) string {
		return csvOf("a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,y", n, seed, func(_ int, random *rand.Rand) string {
			var row strings.Builder
			x := make([]float64, 16)
			for i := range x {
				x[i] = random.Float64()
				fmt.Fprintf(&row, "%.3f,", x[i])
			}
			return fmt.Sprint(row.String(), math.Sin(6*x[0]*x[1])+random.NormFloat64()/10)
		})
	}
	m, _ := trained(t, rows(400, 1), TrainOptions{Label: "y", Epochs: 60})
	if r2 := metricOn(t, m, rows(400, 2), "r2"); r2 < 0.85 {
		t.Errorf("got R² %v", r2)
	}
}

func TestTreesFindSharpRulesAndGiveTheSameAnswersInPython(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "0") // so that Python's answer is cached
	rows := func(seed uint64) string {
		return csvOf("a,b,kind,y", 300, seed, func(i int, random *rand.Rand) string {
			a, b, kind := random.NormFloat64(), random.NormFloat64(), random.IntN(12)
			cell, y := fmt.Sprintf("%.3f", a), a > 0.3 && b < 0.5 || kind == 7
			if i%8 == 0 {
				cell, y = "NA", true
			}
			return fmt.Sprintf("%s,%.3f,k%d,%t", cell, b, kind, y)
		})
	}
	m, log := trained(t, rows(1), TrainOptions{Label: "y", Epochs: 1})
	expectParts(t, log, "boosted trees, with a share of 90%")
	if accuracy := metricOn(t, m, rows(2), "accuracy"); accuracy < 0.96 || m.Schema().Training.Scores["accuracy"] < 0.96 {
		t.Errorf("got an accuracy of %v on new rows, and the scores %v", accuracy, m.Schema().Training.Scores)
	}
	file, want := filepath.Join(t.TempDir(), "m.keras"), answersTo(t, m, "a,b,kind\n1,0,k1\n,1,k2\ninf,-inf,k7\n0,0,new\n")
	expect.NoError(t, m.Save(t.Context(), file))
	inf, inputs := float32(math.Inf(1)), tf.Named{}
	cells := tf.Named{
		"a": tf.FromSlice([]float32{1, inf - inf, inf, 0}), "b": tf.FromSlice([]float32{0, 1, -inf, 0}), "kind": tf.FromSlice([]string{"k1", "k2", "k7", "new"}),
	}
	for name, x := range cells {
		inputs[name] = x.ExpandDims(1)
	}
	var got tf.Named
	reference.Call(t, "testdata/models.py", "answer", map[string]any{"file": file, "inputs": inputs, "export": exportOf(t, m), "cells": cells}, &got)
	reference.Near(t, "Keras", got["keras"], want, 1e-5)
	reference.Near(t, "export", got["probabilities"], want, 1e-5)
	reference.Near(t, "prediction", got["prediction"], tf.FromSlice([]string{"true", "true", "true", "false"}), 0)
}

func TestASkewedLabelIsEstimatedWellAtEverySize(t *testing.T) {
	rows := func(seed uint64) string {
		return csvOf("size,price", 400, seed, func(_ int, random *rand.Rand) string {
			size := math.Exp(2 * random.NormFloat64())
			return fmt.Sprintf("%.4f,$%.2f", size, 1000*math.Pow(size, 0.7))
		})
	}
	m, _ := trained(t, rows(1), TrainOptions{Label: "price", Epochs: 60})
	estimates, err := tf.Values[float32](answersTo(t, m, "size\n0.05\n1\n20\n-5\n1e300\ninf\n"))
	expect.NoError(t, err)
	for i, want := range []float32{123, 1000, 8142} {
		if ratio := estimates[i] / want; ratio < 0.8 || ratio > 1.25 {
			t.Errorf("got %v, want about %v", estimates[i], want)
		}
	}
	if !(estimates[3] > 0 && estimates[4] < 1e6 && estimates[4] == estimates[5]) {
		t.Errorf("far outside the training's range, got %v", estimates[3:])
	}
}

func TestALargeTableIsStreamedAndMixed(t *testing.T) {
	defer func(shard, block int) { shardValues, blockValues = shard, block }(shardValues, blockValues)
	shardValues, blockValues = 1500, 100
	// The rows are sorted by class.
	sorted := csvOf("x,y", 3000, 1, func(i int, random *rand.Rand) string {
		return fmt.Sprint(float64(i/1000)+random.Float64()*0.9, ",c", i/1000)
	})
	m, log := trained(t, sorted, TrainOptions{Label: "y", Epochs: 4, ValidationSplit: 0.3})
	expectParts(t, log, "Scores on the 900 rows that were held out")
	if record := m.Schema().Training; record.Scores["accuracy"] < 0.98 || record.Baseline["accuracy"] > 0.34 {
		t.Errorf("got %v beside %v", record.Scores, record.Baseline)
	}

	s := newStore(2, 3000, rand.New(rand.NewPCG(1, 1)))
	defer func() { expect.NoError(t, s.close()) }()
	for i := range 3000 {
		expect.NoError(t, s.add([]float32{float32(i), -float32(i)}))
	}
	var seen []float32
	for shard, err := range s.shuffled(1) {
		expect.NoError(t, err)
		for record := range slices.Chunk(shard, 2) {
			seen = append(seen, (record[0]-record[1])/2)
		}
		if len(shard) > shardValues || slices.Max(seen[len(seen)-50:])-slices.Min(seen[len(seen)-50:]) < 2000 {
			t.Fatalf("a shard of %d numbers ends in %v", len(shard), seen[len(seen)-50:])
		}
		if len(seen) >= 3000 {
			break
		}
	}
	if slices.Sort(seen); s.file == nil || len(slices.Compact(seen)) != 3000 {
		t.Errorf("a pass lacks some records, or used no file")
	}
}

func TestClassWeightsFindARareClass(t *testing.T) {
	content := csvOf("x,y", 600, 1, func(i int, random *rand.Rand) string {
		return fmt.Sprint(random.NormFloat64()+boolToFloat(i%20 == 0), ",", map[bool]string{true: "rare", false: "common"}[i%20 == 0])
	})
	recall := func(o TrainOptions) float64 {
		o.Label, o.Epochs = "y", 5
		m, _ := trained(t, content, o)
		return m.Schema().Training.Scores["recall"]
	}
	if plain, balanced := recall(TrainOptions{}), recall(TrainOptions{BalanceClasses: true}); plain > 0.2 || balanced < 0.5 {
		t.Errorf("got a recall of %v without weights, and %v with them", plain, balanced)
	}
}

func TestHowATableIsSpelledDoesNotChangeTheModel(t *testing.T) {
	clean := orders(120, 1)
	dirty := strings.NewReplacer("ü", "u\u0308", "ö", "o\u0308", "à", "a\u0300", "ô", "o\u0302", "é", "e\u0301",
		",yes,", ",TRUE,", ",no,", ",FALSE,", ",NA,", ",NULL,", "/2023", ".2023", ",Paris,", ", paris ,", "\n", "\r\n").Replace(clean)
	options := TrainOptions{Label: "late", Epochs: 2}
	a, _ := trained(t, clean, options)
	swapped := regexp.MustCompile(`(?m)^(.*?),(.*?),(.*?),`).ReplaceAllString(dirty+"121,5,Paris,s1,01/01/2023,no,Please,EUR,N/A\r\n", "$3,$1,$2,")
	b, _ := trained(t, swapped, options)
	want := answersTo(t, a, clean)
	reference.Near(t, "scoring", answersTo(t, a, dirty), want, 1e-6)
	reference.Near(t, "training", answersTo(t, b, clean), want, 1e-6)
}

func TestAnInterruptedTrainingGivesTheModelSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := callbacks.Hooks{EpochEnd: func(context.Context, *callbacks.Run) error { cancel(); return nil }}
	m, err := Train(ctx, tableWith(t, orders(40, 1)), TrainOptions{Label: "late", Progress: io.Discard, Callbacks: []callbacks.Callback{stop}})
	if !errors.Is(err, context.Canceled) || m == nil || len(m.Schema().Training.Curves["loss"]) != 1 {
		t.Fatalf("got %v and the record %v", err, m.Schema().Training)
	}
	expect.NoError(t, m.Close())
}

func TestFeaturesGoInFrontOfOwnLayers(t *testing.T) {
	table := tableWith(t, orders(1500, 1))
	features, err := Describe(t.Context(), table, TrainOptions{Label: "late", Progress: io.Discard})
	expect.NoError(t, err)
	model, err := features.Model(func(x *tf.Tensor) *tf.Tensor { return layers.Apply(&layers.Dense{Units: 1}, x) })
	expect.NoError(t, err)
	defer model.Close()
	expect.NoError(t, errors.Join(model.Initialize(1),
		model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: 0.02}, Loss: losses.BinaryCrossentropy{FromLogits: true}})))
	expect.NoError(t, expect.ErrorOf(Fit(t.Context(), model, table, TrainOptions{Epochs: 4, Progress: io.Discard})))
	m, err := FromKeras(model)
	expect.NoError(t, err)
	if auc := metricOn(t, m, orders(300, 2), "auc"); auc < 0.9 || !reflect.DeepEqual(m.Schema().Columns, features.Schema().Columns) {
		t.Errorf("got an AUC of %v, and the columns %v", auc, m.Schema().Columns)
	}
	exported := exportOf(t, m)
	reference.Near(t, "export", answersTo(t, loaded(t, exported), orders(20, 3)), answersTo(t, m, orders(20, 3)), 1e-5)
}

func TestTrainNamesWhatIsWrong(t *testing.T) {
	table := func(rows int, row func(i int) string) string {
		return csvOf("x,y", rows, 1, func(i int, _ *rand.Rand) string { return row(i) })
	}
	plain := table(30, func(i int) string { return fmt.Sprint(i%7, ",", i%2) })
	for want, c := range map[string]struct {
		content string
		options TrainOptions
	}{
		"needs at least 10":               {table(9, func(i int) string { return fmt.Sprint(i%7, ",", i%2) }), TrainOptions{}},
		"The limit is 10000":              {table(30_000, func(i int) string { return fmt.Sprint("1,c", i%10_001) }), TrainOptions{}},
		"is it the right column":          {table(30, func(i int) string { return fmt.Sprint(i%3, ",name", i) }), TrainOptions{}},
		`is "a" in every row`:             {table(30, func(i int) string { return fmt.Sprint(i%3, ",a") }), TrainOptions{}},
		"no row with a value":             {table(30, func(int) string { return "1,NA" }), TrainOptions{}},
		"no column to learn from":         {table(30, func(i int) string { return fmt.Sprint("k,", i%2) }), TrainOptions{}},
		`line 3, column "x": does "02/01`: {table(30, func(i int) string { return fmt.Sprintf("%02d/01/2024,%d", i%12+1, i%2) }), TrainOptions{}},
		"whose dates are day-first":       {table(30, func(i int) string { return []string{"13/01/2024,0", "01/13/2024,1"}[i%2] }), TrainOptions{}},
		`"low" is not a number`:           {table(30, func(i int) string { return fmt.Sprint(i%3, ",low") }), TrainOptions{Task: Regression}},
		`"k0" is not a number`:            {table(30, func(i int) string { return fmt.Sprint("k", i%3, ",", i%2) }), TrainOptions{Kinds: map[string]Kind{"x": Number}}},
		`got "word"`:                      {plain, TrainOptions{Kinds: map[string]Kind{"x": "word"}}},
		`no column is called "z"`:         {plain, TrainOptions{Columns: []string{"z"}}},
		`got 2 for "7"`:                   {plain, TrainOptions{ClassWeights: map[string]float64{"7": 2}}},
		"not among those given":           {plain, TrainOptions{Classes: []string{"1", "2"}}},
	} {
		c.options.Label, c.options.Progress = "y", io.Discard
		expect.OneLine(t, expect.ErrorOf(Train(t.Context(), tableWith(t, c.content), c.options)), want)
	}
}
