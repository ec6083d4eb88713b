package main

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// A job is work that a worker can repeat. Python's workers read the same fields.
type job struct {
	Work  string `json:"work"`
	Model string `json:"model"`
	Data  string `json:"data"` // a folder with x.npy and y.npy
	Path  string `json:"path"` // of a SavedModel
	Batch int    `json:"batch"`
	Steps int    `json:"steps"` // of an epoch
	// Length is the job's other size: of a sequence, a side, a chain or the callers.
	Length   int  `json:"length"`
	BFloat16 bool `json:"bfloat16"`

	// Of a recurrent model.
	Units  int  `json:"units"`
	NoMask bool `json:"no_mask"`

	// Of a prediction. Each caller makes one call, or with Mixed one for each size up to Batch.
	Callers int  `json:"callers"`
	Mixed   bool `json:"mixed"`
	Int8    bool `json:"int8"`

	// Only Keras is tuned.
	XLA          bool `json:"xla"`
	StepsPerCall int  `json:"steps_per_call"`
}

type request struct {
	Job   job `json:"job"`
	Count int `json:"count"`
}

type reply struct {
	Seconds  float64 `json:"seconds"`
	Accuracy float64 `json:"accuracy"` // in the best epoch, since it swings from one to the next
}

// A runner does a prepared job so many times.
type runner func(count int) (reply, error)

var preparers = map[string]func(job) (runner, error){
	"fit": prepareFit, "turns": prepareTurns, "trace": prepareTrace, "export": prepareExport,
	"predict": preparePredict, "callers": prepareCallers, "session": prepareSession,
	"add": prepareAdd, "tape": prepareTape, "matmul": prepareMatMul,
	"embed": prepareEmbed, "first": prepareFirst, "tune": prepareTune,
}

// answer is our side's worker. It prepares each job once, off the clock.
func answer(input io.Reader, output io.Writer) error {
	prepared := map[job]runner{}
	for requests := json.NewDecoder(input); requests.More(); {
		var r request
		err := requests.Decode(&r)
		if err == nil && prepared[r.Job] == nil {
			if preparers[r.Job.Work] == nil {
				return fmt.Errorf("unknown work %q", r.Job.Work)
			}
			prepared[r.Job], err = preparers[r.Job.Work](r.Job)
		}
		if err != nil {
			return err
		}
		result, err := prepared[r.Job](r.Count)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(output).Encode(result); err != nil {
			return err
		}
	}
	return nil
}

// repeating returns the runner that times calls of once.
func repeating(once func() error) runner {
	return func(count int) (reply, error) {
		start := time.Now()
		for range count {
			if err := once(); err != nil {
				return reply{}, err
			}
		}
		return reply{Seconds: time.Since(start).Seconds()}, nil
	}
}
