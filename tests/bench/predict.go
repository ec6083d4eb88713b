package main

import (
	"fmt"
	"os"
	"time"
)

// exported returns the folder of Python's export of a model, which both sides load.
func (b *bench) exported(model string) (string, error) {
	path := b.path(model + "-export")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	_, err := b.python(pythonSettings{}).ask(job{Work: "export", Model: model, Path: path}, 1, 0)
	return path, err
}

// compareWithPython prints a line for a job that both sides know.
func (b *bench) compareWithPython(j job, l line) error {
	times, err := alternate(newTask(j, b.ours).round,
		newTask(j, b.python(pythonSettings{})).round, newTask(j, b.python(pythonSettings{oneDNN: true})).round)
	if err == nil {
		l.ours, l.theirs, l.oneDNN = times[0], times[1], times[2]
		l.print()
	}
	return err
}

func comparePredict(b *bench) error {
	const work = "Predict one row, MLP from a SavedModel"
	path, err := b.exported("mlp")
	if err != nil {
		return err
	}
	j := job{Work: "predict", Path: path, Batch: 1}
	if err := b.compareWithPython(j, line{work: work, other: "Python's signature call", atLeast: 8}); err != nil {
		return err
	}
	times, err := alternate(newTask(j, b.ours).round, newTask(job{Work: "session", Path: path}, b.ours).round)
	if err == nil {
		line{work: work, ours: times[0], other: "bare `TF_SessionRun`", theirs: times[1], atLeast: 2.5}.print()
	}
	return err
}

func compareMobileNet(b *bench) error {
	path, err := b.exported("mobilenet")
	for _, batch := range []int{1, size(32, 2)} {
		if err == nil {
			err = b.compareWithPython(job{Work: "predict", Path: path, Batch: batch},
				line{work: fmt.Sprint("Predict, MobileNetV2, batch ", batch), other: "Python's signature call", atLeast: 1.2})
		}
	}
	return err
}

func compareEager(b *bench) error {
	if err := b.compareWithPython(job{Work: "add"}, line{work: "Eager add of two scalars", other: "Python", atLeast: 3}); err != nil {
		return err
	}
	return b.compareWithPython(job{Work: "tape"}, line{work: "Step of an MLP 16-32-10 under an eager tape", other: "Python", atLeast: 3})
}

func compareStart(b *bench) error {
	path, err := b.exported("mlp")
	if err != nil {
		return err
	}
	fromStart := func(w *worker) contender {
		return func() (float64, error) {
			defer w.stop()
			start := time.Now()
			_, err := w.ask(job{Work: "predict", Path: path, Batch: 1}, 1, 0)
			return time.Since(start).Seconds(), err
		}
	}
	times, err := alternate(fromStart(b.newOurs()), fromStart(newPython(pythonSettings{})))
	if err == nil {
		line{work: "From process start to the first prediction", ours: times[0], other: "Python", theirs: times[1], atLeast: 5}.print()
	}
	return err
}
