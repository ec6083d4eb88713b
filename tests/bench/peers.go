package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

// An inference is a prediction that we and the other runtimes make, on Keras's ordinary export.
type inference struct {
	title, model  string // as exports.py names it
	batch, length int    // The length is that of a sequence, where the model leaves it open.
	allCores      bool   // one caller for each core
	mixed         bool   // every batch size up to batch
}

var (
	encoder16  = inference{title: "encoder of MiniLM's size, 16 tokens", model: "encoder", batch: 1, length: 16}
	mobileNet  = inference{title: "MobileNetV2", model: "mobilenet", batch: 1}
	mixedSizes = inference{title: mobileNet.title, model: mobileNet.model, batch: 16, mixed: true}
)

var peerRows = []row{
	{"peers-mlp", inference{title: "MLP 784-128-10", model: "mlp", batch: 1}.compare},
	{"peers-lstm", inference{title: "Embedding + LSTM(64), 80 steps", model: "lstm", batch: 1}.compare},
	{"peers-gru", inference{title: "Embedding + GRU(64), 80 steps", model: "gru", batch: 1}.compare},
	{"peers-encoder-16", encoder16.compare},
	{"peers-encoder-128", inference{title: "encoder of MiniLM's size, 128 tokens", model: "encoder", batch: 1, length: 128}.compare},
	{"peers-mobilenet-1", mobileNet.compare},
	{"peers-mobilenet-16", inference{title: mobileNet.title, model: mobileNet.model, batch: 16}.compare},
	{"peers-resnet50", inference{title: "ResNet50", model: "resnet50", batch: 1}.compare},
	{"peers-efficientnet", inference{title: "EfficientNetB0", model: "efficientnet", batch: 1}.compare},
	{"peers-audio", inference{title: "Conv1D on a second of sound", model: "audio", batch: 1}.compare},
	{"peers-unet", inference{title: "U-Net 128×128", model: "unet", batch: 1}.compare},
	{"peers-means", printMeans},
	{"peers-callers-mobilenet", mobileNet.onAllCores().compare},
	{"peers-callers-encoder", encoder16.onAllCores().compare},
	{"peers-callers-sizes", mixedSizes.onAllCores().compare},
	{"peers-sizes", mixedSizes.compare},
	{"peers-int8", compareInt8},
	{"peers-fit-lstm", compareRecurrent("lstm")},
	{"peers-fit-gru", compareRecurrent("gru")},
	{"peers-memory", measureServingMemory},
}

func (i inference) onAllCores() inference {
	i.allCores = true
	return i
}

// A peer is another runtime.
type peer struct {
	name, work string // as runtimes.py names it
	file       func(inference) string
}

var (
	onnxRuntime = peer{"ONNX Runtime", "onnxruntime", func(inference) string { return "model.onnx" }}
	openVINO    = peer{"OpenVINO", "openvino", func(inference) string { return "model.xml" }}
	liteRT      = peer{"LiteRT", "litert", func(i inference) string { return fmt.Sprintf("model-%d.tflite", i.length) }}
)

func peerSettings() []string {
	return []string{fmt.Sprint("BENCH_CORES=", runtime.GOMAXPROCS(0)), "ORT_DISABLE_TELEMETRY=1"}
}

// A side is one runtime in a comparison, in a process of its own.
type side struct {
	name   string
	task   *task
	absent string // why it has no times
	times  sample
}

func (i inference) job(work, path string) job {
	j := job{Work: work, Path: path, Batch: size(i.batch, min(i.batch, 2)), Length: i.length, Mixed: i.mixed}
	if i.allCores {
		j.Callers = runtime.GOMAXPROCS(0)
	}
	return j
}

func (i inference) ourSide(b *bench, dir string) *side {
	return &side{task: newTask(i.job("predict", filepath.Join(dir, "export")), b.newOurs())}
}

func (i inference) sideOf(p peer, dir string) *side {
	path := filepath.Join(dir, p.file(i))
	s := &side{name: p.name, task: newTask(i.job(p.work, path), &worker{command: []string{*python, "tests/bench/runtimes.py"}, env: peerSettings()})}
	if _, err := os.Stat(path + ".failed"); err == nil {
		log.Printf("%s.failed says why %s has no model", path, p.name)
		s.absent = "cannot convert it"
	}
	return s
}

// race times the sides, of which the first is ours, and stops them. A peer that cannot run is left out.
func race(sides ...*side) error {
	var contenders []contender
	var running []*side
	for i, s := range sides {
		defer s.task.workers[0].stop()
		if s.absent != "" {
			continue
		}
		if _, err := s.task.repeat(1); err != nil && i == 0 {
			return err
		} else if err != nil {
			log.Printf("%s: %v", s.name, err)
			s.absent = "cannot run it"
			continue
		}
		running, contenders = append(running, s), append(contenders, s.task.briefRound(50*time.Millisecond))
	}
	times, err := alternate(contenders...)
	for i := range times {
		running[i].times = times[i]
	}
	return err
}

func (i inference) compare(b *bench) error {
	dir, err := cachedExport(i.model)
	if err != nil {
		return err
	}
	ours, peers := i.ourSide(b, dir), []*side{i.sideOf(onnxRuntime, dir), i.sideOf(liteRT, dir), i.sideOf(openVINO, dir)}
	if err := race(append([]*side{ours}, peers...)...); err != nil {
		return err
	}
	l, j := line{work: fmt.Sprintf("Predict, %s, batch %d", i.title, i.batch), atLeast: 0.95, format: seconds}, ours.task.job
	if i.mixed {
		l.work = fmt.Sprintf("Predict, %s, batches of 1 to %d", i.title, i.batch)
	}
	throughput := i.allCores || i.mixed
	if i.allCores {
		l.work += fmt.Sprintf(", %d callers", j.Callers)
	}
	if throughput {
		rows := 0
		for _, batch := range batchSizes(j) {
			rows += batch * max(j.Callers, 1)
		}
		l.format = func(x float64) string { return perSecond("rows")(x / float64(rows)) }
	}
	var best *side
	for _, p := range peers {
		if p.times == nil {
			continue
		}
		if !throughput {
			b.ratios[p.name] = append(b.ratios[p.name], p.times.over(ours.times).median())
		}
		if best == nil || p.times.median() < best.times.median() {
			best = p
		}
	}
	if best == nil {
		return fmt.Errorf("no peer runs %s", i.title)
	}
	var others []string
	for _, p := range peers {
		if p.times == nil {
			others = append(others, p.name+" "+p.absent)
		} else if p != best {
			others = append(others, p.name+" "+l.format(p.times.median()))
		}
	}
	l.ours, l.theirs, l.other = ours.times, best.times, fmt.Sprintf("%s, the best (%s)", best.name, strings.Join(others, "; "))
	l.print()
	return nil
}

// printMeans sums up the predictions of a lone caller that this run has timed so far.
func printMeans(b *bench) error {
	for _, p := range []peer{onnxRuntime, openVINO} {
		ratios, logarithms := b.ratios[p.name], 0.0
		work := fmt.Sprintf("Predict, geometric mean of %d rows", len(ratios))
		if len(ratios) == 0 {
			printNote(work, "no earlier row has timed "+p.name)
			continue
		}
		for _, ratio := range ratios {
			logarithms += math.Log(ratio)
		}
		mean := sample{math.Exp(logarithms / float64(len(ratios)))}
		line{work: work, ours: sample{1}, other: p.name, theirs: mean, atLeast: 1.1, format: func(float64) string { return "" }}.print()
	}
	return nil
}

func compareInt8(b *bench) error {
	dir, err := cachedExport(encoder16.model)
	if err != nil {
		return err
	}
	ours, full := encoder16.ourSide(b, dir), encoder16.ourSide(b, dir)
	ours.task.job.Int8, full.name = true, "ours in float32"
	theirs := encoder16.sideOf(peer{"ONNX Runtime in int8", onnxRuntime.work, func(inference) string { return "int8.onnx" }}, dir)
	if err := race(ours, full, theirs); err != nil {
		return err
	}
	work := "Predict in int8, " + encoder16.title
	full.print(work, ours, 1.6)
	theirs.print(work, ours, 0.9)
	return nil
}

func (s *side) print(work string, ours *side, atLeast float64) {
	if s.times == nil {
		printNote(work, s.name+" "+s.absent)
		return
	}
	line{work: work, ours: ours.times, other: s.name, theirs: s.times, atLeast: atLeast}.print()
}

// compareRecurrent returns the row that trains an embedding and a recurrent layer of equal widths.
func compareRecurrent(model string) func(*bench) error {
	return func(b *bench) error {
		// The other packages on PYTHONPATH are for the reference's Python.
		torch := &worker{command: []string{*torchPython, "tests/bench/torch_worker.py"}, env: append(peerSettings(), "PYTHONPATH=")}
		defer torch.stop()
		for _, w := range []workload{
			{units: 32, length: 40, batch: 64, steps: 32}, {units: 72, length: 70, batch: 32, steps: 32}, {units: 192, length: 50, batch: 32, steps: 12},
		} {
			w.model = model
			j, err := w.job(b)
			if err != nil {
				return err
			}
			for _, j.NoMask = range []bool{false, true} {
				const spinning = 200 * time.Millisecond // of OpenMP's threads
				epochs, err := alternate(newTask(j, b.ours).briefRound(0), newTask(j, torch).briefRound(spinning), b.keras(kerasSettings{job: j}).briefRound(0))
				steps, err := perStep(j, epochs, err)
				if err != nil {
					return err
				}
				work := fmt.Sprintf("Fit step, %s %s(%d), %d steps, batch %d",
					map[bool]string{false: "masked", true: "unmasked"}[j.NoMask], strings.ToUpper(model), j.Units, j.Length, j.Batch)
				line{work: work, ours: steps[0], other: "PyTorch", theirs: steps[1], atLeast: 1.5}.print()
				line{work: work, ours: steps[0], other: "default Keras", theirs: steps[2], atLeast: 3.3}.print()
			}
		}
		return nil
	}
}

func measureServingMemory(*bench) error {
	const callers = 8
	dir, err := cachedExport("resnet50")
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, "parameters.json"))
	if err != nil {
		return err
	}
	parameters, err := strconv.Atoi(string(text))
	if err != nil {
		return err
	}
	s, err := serveOurs(filepath.Join(dir, "export"), callers, []int{224, 224, 3}, nil)
	if err != nil {
		return err
	}
	defer s.stop()
	var used sample
	for range size(3, 1) {
		if _, err := s.round(); err != nil {
			return err
		}
		bytes, err := s.memory(meter.OwnOf)
		if err != nil {
			return err
		}
		used = append(used, bytes)
	}
	weights := slices.Repeat(sample{4 * float64(parameters)}, len(used))
	line{
		work: fmt.Sprintf("Private memory, serving ResNet50 to %d callers (at most 2.5 times its weights)", callers),
		ours: used, other: "its weights", theirs: weights, atLeast: 1 / 2.5, format: megabytes,
	}.print()
	return nil
}
