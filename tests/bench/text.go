package main

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

var sentences = flag.String("sentences", "", "BANKING77's test set as a .csv.gz `file`, with the columns text and category, for the rows of text")

const (
	textModel     = "sentence-transformers/all-MiniLM-L6-v2"
	textModelONNX = "Xenova/all-MiniLM-L6-v2"
	textWidth     = 384
)

var textRows = []row{
	{"text-many", withSentences(2000, 48, compareManyTexts)},
	{"text-one", withSentences(50, 2, compareOneText)},
	{"text-fit", withSentences(12*32, 2*32, compareFineTuning)},
	{"text-start", withSentences(1, 1, compareTextStart)},
}

// labelled is the file that a text job's Data names.
type labelled struct {
	Texts  []string `json:"texts"`
	Labels []string `json:"labels"`
}

// A textBench is a bench with some sentences.
type textBench struct {
	*bench
	data  string
	count int
}

// withSentences makes a row that works on so many sentences, drawn at random.
func withSentences(full, small int, compare func(textBench) error) func(*bench) error {
	return func(b *bench) error {
		if *sentences == "" {
			printNote("Text", "it needs -sentences")
			return nil
		}
		t := textBench{bench: b, data: b.path("sentences.json"), count: size(full, small)}
		if err := t.drawSentences(); err != nil {
			return fmt.Errorf("%s: %w", *sentences, err)
		}
		return compare(t)
	}
}

func (t textBench) drawSentences() error {
	file, err := os.Open(*sentences)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	reader := csv.NewReader(text)
	reader.FieldsPerRecord = 2
	rows, err := reader.ReadAll()
	if err != nil {
		return err
	} else if len(rows) <= t.count {
		return fmt.Errorf("it has fewer than %d sentences", t.count)
	}
	var drawn labelled
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(rows) - 1)[:t.count] {
		drawn.Texts, drawn.Labels = append(drawn.Texts, rows[i+1][0]), append(drawn.Labels, rows[i+1][1])
	}
	content, err := json.Marshal(drawn)
	if err != nil {
		return err
	}
	return os.WriteFile(t.data, content, 0o600)
}

// weightsBytes returns the size of the model's weights, which it downloads if need be.
func weightsBytes() (size float64, err error) {
	ctx := context.Background()
	err = hub.Use(ctx, "hf://"+textModel, io.Discard, func(repo *hub.Repo) error {
		weights, err := repo.Weights(ctx, "")
		if err != nil {
			return err
		}
		info, err := os.Stat(weights)
		if err == nil {
			size = float64(info.Size())
		}
		return err
	})
	return size, err
}

func (t textBench) torch() *worker {
	// The other packages on PYTHONPATH are for the reference's Python.
	return &worker{command: []string{*torchPython, "tests/bench/text_worker.py"}, env: append(peerSettings(), "PYTHONPATH=")}
}

func (textBench) onnxDir() string { return filepath.Join(*exports, "text-onnx") }

// sides returns ours, ours in int8, ONNX Runtime and sentence-transformers, which embed so many texts in a call.
func (t textBench) sides(batch int) (ours, quantized, onnx, torch *side) {
	newSide := func(name, work, model string, w *worker) *side {
		return &side{name: name, task: newTask(job{Work: work, Model: model, Data: t.data, Batch: batch, Path: t.path(name)}, w)}
	}
	quantized = newSide("ours in int8", "embed", textModel, t.newOurs())
	quantized.task.job.Int8 = true
	return newSide("ours in float32", "embed", textModel, t.newOurs()), quantized,
		newSide("ONNX Runtime with tokenizers", "onnxruntime", t.onnxDir(), &worker{command: []string{*python, "tests/bench/text_worker.py"}, env: peerSettings()}),
		newSide("sentence-transformers", "embed", textModel, t.torch())
}

// meanCosine compares the vectors that two sides left in their jobs' Path. They have length 1.
func (t textBench) meanCosine(a, b *side) (float64, error) {
	var vectors [2][]float32
	for i, s := range []*side{a, b} {
		vectors[i] = make([]float32, t.count*textWidth)
		content, err := os.ReadFile(s.task.job.Path)
		if err == nil {
			_, err = binary.Decode(content, binary.LittleEndian, vectors[i])
		}
		if err != nil {
			return 0, err
		}
	}
	sum := 0.0
	for i, x := range vectors[0] {
		sum += float64(x) * float64(vectors[1][i])
	}
	return sum / float64(t.count), nil
}

// compareEmbeddings races the sides, and prints ours beside each peer that has a target, and int8 beside ours.
func (t textBench) compareEmbeddings(work string, batch int, format func(float64) string, onnxTarget, torchTarget, int8Target float64) error {
	ours, quantized, onnx, torch := t.sides(batch)
	// Only PyTorch's Python has the hub's client.
	if _, err := torch.task.workers[0].ask(job{Work: "fetch", Model: textModelONNX, Path: t.onnxDir()}, 1, 0); err != nil {
		return err
	}
	if torchTarget == 0 {
		torch.absent = "is not timed"
	}
	if err := race(ours, quantized, onnx, torch); err != nil {
		return err
	}
	for _, c := range []struct {
		work         string
		ours, theirs *side
		target       float64
		cosine       float64
	}{{work, ours, torch, torchTarget, 0.9999}, {work, ours, onnx, onnxTarget, 0.9999}, {work + ", in int8", quantized, ours, int8Target, 0}} {
		if c.target == 0 {
			continue
		} else if c.ours.times == nil || c.theirs.times == nil {
			return fmt.Errorf("%s or %s cannot run", c.ours.name, c.theirs.name)
		}
		cosine, err := t.meanCosine(c.ours, c.theirs)
		if err != nil {
			return err
		} else if cosine < c.cosine || math.IsNaN(cosine) {
			return fmt.Errorf("%s computes something else: the mean cosine is %v", c.theirs.name, cosine)
		} else if c.ours == quantized {
			c.work += fmt.Sprintf(" (mean cosine %.4f, ≥ 0.99: %s)", cosine, map[bool]string{true: "met", false: "**missed**"}[cosine >= 0.99])
		}
		line{work: c.work, ours: c.ours.times, other: c.theirs.name, theirs: c.theirs.times, atLeast: c.target, format: format}.print()
	}
	return nil
}

func compareManyTexts(t textBench) error {
	format := func(x float64) string { return perSecond("texts")(x / float64(t.count)) }
	return t.compareEmbeddings(fmt.Sprintf("Embed %d texts, all-MiniLM-L6-v2", t.count), t.count, format, 1, 1.3, 1.15)
}

func compareOneText(t textBench) error {
	format := func(x float64) string { return seconds(x / float64(t.count)) }
	return t.compareEmbeddings("Embed one short text, all-MiniLM-L6-v2", 1, format, 0.95, 0, 1.5)
}

func compareFineTuning(t textBench) error {
	j := job{Work: "tune", Model: textModel, Data: t.data, Batch: 32, Steps: t.count / 32}
	ours, torch := t.newOurs(), t.torch()
	defer ours.stop()
	defer torch.stop()
	const spinning = 200 * time.Millisecond // of OpenMP's threads
	epochs, err := alternate(newTask(j, ours).briefRound(0), newTask(j, torch).briefRound(spinning))
	steps, err := perStep(j, epochs, err)
	if err == nil {
		line{work: "Fine-tuning step, all-MiniLM-L6-v2, batch 32", ours: steps[0], other: "PyTorch", theirs: steps[1], atLeast: 1}.print()
	}
	return err
}

func compareTextStart(t textBench) error {
	weights, err := weightsBytes()
	if err != nil {
		return err
	}
	j := job{Work: "first", Model: textModel, Data: t.data}
	idle, ours, torch := t.newOurs(), t.newOurs(), t.torch()
	defer idle.stop()
	if _, err := idle.ask(job{Work: "add"}, 1, 0); err != nil {
		return err
	}
	idleBytes, err := idle.memory(meter.ResidentOf) // Its peak, in loading the library, would hide most of the weights.
	if err != nil {
		return err
	}
	var peaks sample
	fromStart := func(w *worker) contender {
		return func() (float64, error) {
			defer w.stop()
			start := time.Now()
			if _, err := w.ask(j, 1, 0); err != nil || w != ours {
				return time.Since(start).Seconds(), err
			}
			took := time.Since(start).Seconds()
			peak, err := w.peakBytes()
			peaks = append(peaks, peak-idleBytes)
			return took, err
		}
	}
	// An untimed start fills the cache. The others do not ask the hub, whose answers would be most of the time.
	for _, w := range []*worker{ours, torch} {
		if _, err := fromStart(w)(); err != nil {
			return err
		}
		w.env, peaks = append(w.env, "HF_HUB_OFFLINE=1"), nil
	}
	times, err := alternate(fromStart(ours), fromStart(torch))
	if err != nil {
		return err
	}
	line{work: "From process start to the first vector", ours: times[0], other: "sentence-transformers", theirs: times[1], atLeast: 5}.print()
	line{
		work: "Peak memory until then, above the idle process (at most twice the weights)",
		ours: peaks, other: "its weights", theirs: slices.Repeat(sample{weights}, len(peaks)), atLeast: 0.5, format: megabytes,
	}.print()
	return nil
}
