package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

// measureTables runs the command on a table, and on one with ten times the rows.
func measureTables(b *bench) error {
	trained, scored := size(100_000, 100), size(200_000, 100)
	table := func(rows int, extension string) string { return b.path(fmt.Sprint("table-", rows, extension)) }
	for _, rows := range []int{trained, 10 * trained, scored, 10 * scored} {
		if err := writeCustomers(table(rows, ".csv"), rows); err != nil {
			return err
		}
	}
	model := b.path("table.keras")
	predict := func(from, to string) func(int) []string {
		return func(rows int) []string {
			return []string{"predict", model, "--x", table(rows, from), "--out", table(rows, to)}
		}
	}
	for _, c := range []struct {
		title  string
		rows   int
		growth float64 // The most that memory may grow by, or zero.
		args   func(rows int) []string
	}{
		{"Training with the defaults on %d rows", trained, 0, func(rows int) []string {
			return []string{"train", "--x", table(rows, ".csv"), "--label", "churned", "--out", model}
		}},
		{"Scoring %d rows from CSV to CSV", scored, 1.25, predict(".csv", "-scored.csv")},
		{"Scoring %d rows from CSV to Parquet", scored, 1.25, predict(".csv", ".parquet")},
		{"Scoring %d rows from Parquet to JSON Lines", scored, 1.25, predict(".parquet", ".jsonl")},
		{"Evaluating on %d rows", scored, 0, func(rows int) []string { return []string{"evaluate", model, "--x", table(rows, ".csv")} }},
	} {
		few, fewBytes, fewErr := runCommand(c.args(c.rows))
		many, manyBytes, manyErr := runCommand(c.args(10 * c.rows))
		if err := errors.Join(fewErr, manyErr); err != nil {
			return err
		}
		title, other := fmt.Sprintf(c.title, c.rows), fmt.Sprint("ours with ", 10*c.rows)
		line{work: title, other: other, ours: sample{few}, theirs: sample{many}, atMost: 10}.print()
		line{work: title + ": peak memory", other: other, ours: sample{fewBytes}, theirs: sample{manyBytes}, atMost: c.growth, format: megabytes}.print()
	}
	return nil
}

// runCommand returns the time that the command takes, with its start, and the most memory that it has.
func runCommand(args []string) (seconds, peakBytes float64, err error) {
	var said bytes.Buffer
	cmd, start, ended := exec.Command(*tfgopher, args...), time.Now(), make(chan error, 1)
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	go func() { ended <- cmd.Wait() }()
	// The peak that Linux reports at the end is at least that of this process, so it is read on the way.
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			if peak, err := meter.PeakOf(cmd.Process.Pid); err == nil {
				peakBytes = max(peakBytes, float64(peak))
			}
		case err := <-ended:
			if err != nil {
				return 0, 0, fmt.Errorf("%q: %w\n%s", args, err, said.Bytes()[max(0, said.Len()-2000):])
			}
			return time.Since(start).Seconds(), peakBytes, nil
		}
	}
}

// writeCustomers writes a table with an id, numbers, categories, a date, missing values and a label.
func writeCustomers(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	_, _ = w.WriteString("id,age,income,balance,visits,plan,city,joined,churned\n") // Flush reports a failure.
	for i := range rows {
		age, balance, plan, visits := 18+random.IntN(60), 1000*random.NormFloat64(), random.IntN(3), fmt.Sprint(random.IntN(30))
		if random.IntN(20) == 0 {
			visits = "NA"
		}
		joined := time.Date(2020, 1, 1+random.IntN(1500), 0, 0, 0, 0, time.UTC)
		churned := float64(age-45)/15-balance/1000-float64(plan)+random.NormFloat64() > 0
		_, _ = fmt.Fprintf(w, "%d,%d,%.2f,%.2f,%s,%s,city %d,%s,%t\n", i, age, math.Exp(10+random.NormFloat64()), balance, visits,
			[]string{"basic", "plus", "pro"}[plan], random.IntN(50), joined.Format(time.DateOnly), churned)
	}
	return errors.Join(w.Flush(), file.Close())
}
