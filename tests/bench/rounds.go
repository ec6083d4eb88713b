package main

import (
	"math"
	"slices"
	"time"
)

// A sample holds one figure of each round.
type sample []float64

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// over divides each round's figure by the other sample's of the same round.
func (s sample) over(other sample) (ratios sample) {
	for i := range s {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

func (s sample) times(factor float64) (scaled sample) {
	for _, figure := range s {
		scaled = append(scaled, figure*factor)
	}
	return scaled
}

// A contender runs one round, and returns its figure.
type contender func() (float64, error)

// alternate runs the contenders in turn, so that the machine's drift hits all alike.
func alternate(contenders ...contender) ([]sample, error) {
	samples := make([]sample, len(contenders))
	start := time.Now()
	for done := 0; done < size(5, 1) && (done < 3 || time.Since(start) < *patience); done++ {
		for i, run := range contenders {
			figure, err := run()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], figure)
		}
	}
	return samples, nil
}

// A task is a job for one worker, or for several that do it together.
type task struct {
	workers []*worker
	job     job
	limit   time.Duration // of each request
	count   int           // of repetitions that fill a round
}

func newTask(j job, workers ...*worker) *task { return &task{workers: workers, job: j} }

// repeat returns the seconds that the slowest worker took.
func (t *task) repeat(count int) (seconds float64, err error) {
	type result struct {
		reply
		err error
	}
	results := make(chan result)
	for _, w := range t.workers {
		go func() {
			r, err := w.ask(t.job, count, t.limit)
			results <- result{r, err}
		}()
	}
	for range t.workers {
		r := <-results
		if seconds = max(seconds, r.Seconds); err == nil {
			err = r.err
		}
	}
	return seconds, err
}

// round returns the seconds of one repetition. It first has a cold worker do the
// job once, and it lengthens a round that was too short and runs it again.
func (t *task) round() (float64, error) { return t.roundOf(*round) }

// briefRound is for rows with many sides. Its pause lets the threads of this side stop spinning before the next one starts.
func (t *task) briefRound(pause time.Duration) contender {
	return func() (float64, error) {
		defer time.Sleep(pause)
		return t.roundOf(*round / 2)
	}
}

func (t *task) roundOf(round time.Duration) (float64, error) {
	if !t.workers[0].warm[t.job] {
		if _, err := t.repeat(1); err != nil {
			return 0, err
		}
	}
	for t.count = max(t.count, 1); ; {
		seconds, err := t.repeat(t.count)
		if err != nil || *tiny || seconds > round.Seconds()/2 {
			return seconds / float64(t.count), err
		}
		t.count = int(math.Ceil(float64(t.count) * min(round.Seconds()/seconds, 1000)))
	}
}
