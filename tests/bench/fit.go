package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A workload is a model to train, and the size of its data.
type workload struct {
	title, model           string
	batch, steps           int     // of an epoch
	length                 int     // of a sequence, or an image's side
	units                  int     // of a recurrent layer
	overDefault, overBest  float64 // targets
	gigaFLOPsForOneExample float64 // in the products of the forward and backward passes
}

var (
	mlp         = workload{title: "MLP 784-128-10", model: "mlp", batch: 32, steps: 512, overDefault: 4, overBest: 2}
	lstm        = workload{title: "masked LSTM, 80 steps", model: "lstm", units: 64, batch: 32, steps: 32, length: 80, overDefault: 2, overBest: 1.5}
	gru         = workload{title: "masked GRU, 80 steps", model: "gru", units: 64, batch: 32, steps: 32, length: 80, overDefault: 2, overBest: 1.5}
	transformer = workload{title: "transformer block, 80 steps", model: "transformer", batch: 32, steps: 16, length: 80, overBest: 1.15}
	resnet      = workload{title: "toy ResNet", model: "resnet", batch: 64, steps: 4, overDefault: 1, overBest: 1.15, gigaFLOPsForOneExample: 11.1 / 64}
	unet        = workload{title: "U-Net 256×256", model: "unet", batch: 4, steps: 1, length: 256, overBest: 1.15, gigaFLOPsForOneExample: 289.0 / 16}
)

// job writes the workload's data, and returns the job of training on it for an epoch.
func (w workload) job(b *bench) (job, error) {
	j := job{Work: "fit", Model: w.model, Batch: size(w.batch, 2), Steps: size(w.steps, 2), Length: size(w.length, 16), Units: w.units}
	j.Data = b.path(fmt.Sprint(j.Model, "-", j.Batch*j.Steps, "-", j.Length))
	return j, writeData(j)
}

// perStep turns the times of epochs into those of steps.
func perStep(j job, epochs []sample, err error) ([]sample, error) {
	for i := range epochs {
		epochs[i] = epochs[i].times(1 / float64(j.Steps))
	}
	return epochs, err
}

func (w workload) compare(b *bench) error {
	j, err := w.job(b)
	if err != nil {
		return err
	}
	plain := kerasSettings{job: j}
	best, cutOff, err := b.searchKeras(plain)
	if err != nil {
		return err
	}
	tuned := best
	tuned.oneDNN = true
	contenders := []contender{newTask(j, b.ours).round, b.keras(tuned).round, b.keras(plain).round}
	if best != plain {
		contenders = append(contenders, b.keras(best).round)
	}
	epochs, err := alternate(contenders...)
	steps, err := perStep(j, epochs, err)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("Fit step, %s, batch %d", w.title, j.Batch)
	if w.overDefault > 0 {
		line{work: work, ours: steps[0], other: "default Keras", theirs: steps[2], atLeast: w.overDefault}.print()
	}
	fastest := steps[len(steps)-1]
	if steps[2].median() < fastest.median() { // the search's single rounds misled it
		best, fastest = plain, steps[2]
	}
	line{work: work, ours: steps[0], other: "best Keras: " + best.String() + cutOff, theirs: fastest, oneDNN: steps[1], atLeast: w.overBest}.print()
	if w.gigaFLOPsForOneExample == 0 {
		return nil
	}
	return b.printShare(w.title, w.gigaFLOPsForOneExample*float64(j.Batch)/steps[0].median())
}

func (b *bench) printShare(title string, gigaFLOPsPerSecond float64) error {
	side := size(2048, 64)
	times, err := alternate(newTask(job{Work: "matmul", Length: side}, b.ours).round)
	if err != nil {
		return err
	}
	rate := 2e-9 * float64(side*side*side) / times[0].median()
	printCells("Arithmetic, "+title, digits(gigaFLOPsPerSecond)+" GFLOP/s", fmt.Sprintf("a product of two %d×%[1]d matrices", side),
		digits(rate)+" GFLOP/s", fmt.Sprintf("%.0f%% of it", 100*gigaFLOPsPerSecond/rate), "", "")
	return nil
}

// kerasSettings are one way for Keras to do a job.
type kerasSettings struct {
	pythonSettings
	job job
}

func (s kerasSettings) String() string {
	var changes []string
	if s.job.StepsPerCall > 1 {
		changes = append(changes, fmt.Sprint(s.job.StepsPerCall, " steps per call"))
	}
	if s.job.XLA {
		changes = append(changes, "XLA")
	}
	if s.oneThread {
		changes = append(changes, "one thread")
	}
	if changes == nil {
		return "its defaults"
	}
	return strings.Join(changes, ", ")
}

func (b *bench) keras(s kerasSettings) *task { return newTask(s.job, b.python(s.pythonSettings)) }

// searchKeras changes one setting at a time, and keeps each change that is faster.
// A trial that takes far longer than the first, compilation aside, is cut off and noted.
func (b *bench) searchKeras(best kerasSettings) (_ kerasSettings, cutOff string, _ error) {
	const (
		compilation = 20 * time.Second
		lightStep   = 0.1 // seconds, beyond which the costs of a call and of threads do not count
	)
	fastest, err := b.keras(best).round()
	if err != nil {
		return best, "", err
	}
	limit := compilation + time.Duration(2*fastest*float64(time.Second))
	changes := []func(*kerasSettings){
		func(s *kerasSettings) { s.job.StepsPerCall = min(s.job.Steps, 64) },
		func(s *kerasSettings) { s.oneThread = true },
		func(s *kerasSettings) { s.job.XLA = true },
	}
	if fastest/float64(best.job.Steps) > lightStep {
		changes = changes[2:]
	}
	for _, change := range changes {
		trial := best
		change(&trial)
		task := b.keras(trial)
		if _, err := task.workers[0].ask(job{Work: "add"}, 1, 0); err != nil { // so that its start is not held against it
			return best, "", err
		}
		task.limit = limit
		epoch, err := task.round()
		switch {
		case errors.Is(err, errTooSlow):
			cutOff += fmt.Sprintf("; a trial with %v was cut off after %v", trial, limit.Round(time.Second))
			continue
		case err != nil:
			return best, "", err
		}
		log.Printf("Keras with %v: %s an epoch, against %s", trial, seconds(epoch), seconds(fastest))
		if epoch < fastest {
			best, fastest = trial, epoch
		}
	}
	return best, cutOff, nil
}

func compareMasks(b *bench) error {
	masked, err := lstm.job(b)
	if err != nil {
		return err
	}
	unmasked := masked
	unmasked.NoMask = true
	epochs, err := alternate(newTask(masked, b.ours).round, newTask(unmasked, b.ours).round)
	steps, err := perStep(masked, epochs, err)
	if err == nil {
		line{work: "Fit step, " + lstm.title, ours: steps[0], other: "ours without a mask", theirs: steps[1]}.print()
	}
	return err
}

func compareBFloat16(b *bench) error {
	const work = "Fit step, toy ResNet, bfloat16"
	if !strings.Contains(cpuInfo("(?:flags|Features)"), "bf16") && !*tiny {
		printNote(work, "skipped: this CPU lacks bfloat16")
		return nil
	}
	full, err := resnet.job(b)
	if err != nil {
		return err
	}
	half := full
	half.BFloat16 = true
	keras := newPython(pythonSettings{}) // a new one, so that both models start untrained
	defer keras.stop()
	epochs := size(100, 1)
	ours, ourErr := b.ours.ask(half, epochs, 0)
	theirs, theirErr := keras.ask(full, epochs, 0)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	times, err := alternate(newTask(half, b.ours).round, newTask(full, keras).round)
	steps, err := perStep(full, times, err)
	if err == nil {
		line{
			work: fmt.Sprintf("%s (best accuracy %.3f in %d epochs)", work, ours.Accuracy, epochs), ours: steps[0],
			other: fmt.Sprintf("float32 Keras (best accuracy %.3f)", theirs.Accuracy), theirs: steps[1], atLeast: 1.5,
		}.print()
	}
	return err
}

func compareTrainingMemory(b *bench) error {
	j, err := resnet.job(b)
	if err != nil {
		return err
	}
	var peaks []sample
	for _, w := range []*worker{b.newOurs(), newPython(pythonSettings{})} {
		defer w.stop()
		if _, err := w.ask(j, size(3, 1), 0); err != nil {
			return err
		}
		peak, err := w.peakBytes()
		if err != nil {
			return err
		}
		peaks = append(peaks, sample{peak})
	}
	line{work: "Peak memory, training the toy ResNet", ours: peaks[0], other: "default Keras", theirs: peaks[1], atLeast: 1, format: megabytes}.print()
	return nil
}

func compareGoMLX(b *bench) error {
	j, err := mlp.job(b)
	if err != nil {
		return err
	}
	peer := &worker{command: []string{b.path("gomlx")}}
	defer peer.stop()
	build := exec.Command("go", "build", "-C", "tests/bench/gomlx", "-o", peer.command[0])
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building the GoMLX worker: %w", err)
	}
	epochs, err := alternate(newTask(j, b.ours).round, newTask(j, peer).round)
	steps, err := perStep(j, epochs, err)
	if err == nil {
		line{work: fmt.Sprintf("Fit step, %s, batch %d", mlp.title, j.Batch), ours: steps[0], other: "GoMLX, pure-Go backend", theirs: steps[1]}.print()
	}
	return err
}
