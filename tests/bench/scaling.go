package main

import (
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

// A growth is work that is done at one size and at ten times that.
type growth struct {
	title string // with a verb for the size
	size  int
	job   func(b *bench, size int) (job, error)
}

func chainJob(work string) func(*bench, int) (job, error) {
	return func(b *bench, layers int) (job, error) {
		j := job{Work: work, Model: "chain", Length: layers, Batch: 32, Steps: 8, Data: b.path("chain"), Path: b.path("chain-export")}
		return j, writeData(j)
	}
}

func sequenceJob(work string) func(*bench, int) (job, error) {
	return func(b *bench, length int) (job, error) {
		j := job{Work: work, Model: "lstm", Units: lstm.units, Length: length, Batch: size(32, 2), Steps: 2, Data: b.path(fmt.Sprint("sequences-", length))}
		return j, writeData(j)
	}
}

func growths() []growth {
	return []growth{
		{"An epoch of the MLP on %d rows", size(3200, 32), func(b *bench, rows int) (job, error) {
			j := job{Work: "fit", Model: "mlp", Batch: 32, Steps: rows / 32, Data: b.path(fmt.Sprint("rows-", rows))}
			return j, writeData(j)
		}},
		{"Building and tracing a chain of %d layers", size(100, 2), chainJob("trace")},
		{"8 steps of a chain of %d layers", size(100, 2), chainJob("fit")},
		{"Exporting a chain of %d layers", size(100, 2), chainJob("export")},
		{"Building and tracing the LSTM for sequences of %d", size(80, 4), sequenceJob("trace")},
		{"2 steps of the LSTM on sequences of %d", size(80, 4), sequenceJob("fit")},
		{"100 predictions of the MLP by each of %d concurrent callers", 8, func(b *bench, callers int) (job, error) {
			path, err := b.exported("mlp")
			return job{Work: "callers", Path: path, Batch: 1, Length: callers}, err
		}},
	}
}

func measureScaling(b *bench) error {
	for _, g := range growths() {
		if err := g.measure(b); err != nil {
			return err
		}
	}
	return compareChainWithParts(b)
}

// compareChainWithParts tells the cost of depth from that of outgrowing the cache:
// ten short chains that step in turn have the work and the memory of one long chain.
func compareChainWithParts(b *bench) error {
	short := job{Work: "turns", Model: "chain", Length: size(100, 2), Batch: 32, Steps: 1, Data: b.path("chain-step")}
	if err := writeData(short); err != nil {
		return err
	}
	long := short
	long.Work, long.Length = "fit", 10*short.Length
	parts, whole := b.newOurs(), b.newOurs()
	defer parts.stop()
	defer whole.stop()
	times, err := alternate(newTask(short, parts).round, newTask(long, whole).round)
	if err == nil {
		work := fmt.Sprintf("A step of each of ten chains of %d layers in turn", short.Length)
		line{work: work, ours: times[0], other: fmt.Sprint("one chain of ", long.Length), theirs: times[1]}.print()
	}
	return err
}

// measure gives each size a new process.
func (g growth) measure(b *bench) error {
	var contenders []contender
	var memory []sample
	for _, size := range []int{g.size, 10 * g.size} {
		j, err := g.job(b, size)
		if err != nil {
			return err
		}
		w := b.newOurs()
		defer w.stop()
		grown, err := peakGrowth(w, j)
		if err != nil {
			return err
		}
		contenders, memory = append(contenders, newTask(j, w).round), append(memory, sample{grown})
	}
	times, err := alternate(contenders...)
	if err != nil {
		return err
	}
	work, other := fmt.Sprintf(g.title, g.size), fmt.Sprint("ours with ", 10*g.size)
	line{work: work, ours: times[0], other: other, theirs: times[1], atMost: 10}.print()
	line{work: work + ": memory", ours: memory[0], other: other, theirs: memory[1], atMost: 10, format: megabytes}.print()
	return nil
}

// peakGrowth returns by how much doing a job once raises a worker's memory above that of the started runtime.
func peakGrowth(w *worker, j job) (float64, error) {
	if _, err := w.ask(job{Work: "add"}, 1, 0); err != nil {
		return 0, err
	}
	resetErr := meter.ResetPeakOf(w.cmd.Process.Pid) // that of loading the library would hide the job's
	idle, idleErr := w.peakBytes()
	if _, err := w.ask(j, 1, 0); err != nil {
		return 0, err
	}
	busy, busyErr := w.peakBytes()
	return busy - idle, errors.Join(resetErr, idleErr, busyErr)
}
