package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	maxBenchCallers  = 1024
	maxBenchElements = 1 << 28 // of one made-up input
)

// maxBenchCalls is how many latencies are kept.
var maxBenchCalls = 1 << 24

type benchFlags struct {
	predictFlags
	batch, callers int
	duration       time.Duration
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench MODEL [--batch-size N | --json REQUEST.json | --x X.npy]",
		Short: "Measure a model's latency and throughput, and where its time goes",
		Long: `Bench calls one signature of a model again and again, and prints latency percentiles and
throughput. It says which engine ran what, and with --quantize how far the outputs moved
on your input. It then runs one call op by op on TensorFlow, and prints the time of each op.

Without an input it makes one of zeros, which needs every size but the first to be known.
A model whose work depends on its input, or that parses strings, needs a real one. A pretrained model
gets a short sentence or a blank image.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	f.registerInput(flags)
	flags.IntVar(&f.batch, "batch-size", 1, "make up an input of `N` rows")
	flags.IntVar(&f.callers, "callers", 1, "call from `N` goroutines at once")
	flags.DurationVar(&f.duration, "duration", 3*time.Second, "measure for this `TIME`")
	cmd.MarkFlagsMutuallyExclusive("json", "x", "batch-size")
	return cmd
}

func (f benchFlags) run(cmd *cobra.Command, path string) error {
	switch {
	case f.batch < 1:
		return fmt.Errorf("--batch-size must be at least 1, got %d", f.batch)
	case f.callers < 1 || f.callers > maxBenchCallers:
		return fmt.Errorf("--callers must be from 1 to %d, got %d", maxBenchCallers, f.callers)
	case f.duration <= 0:
		return fmt.Errorf("--duration must be more than 0, got %v", f.duration)
	}
	m, err := openModel(cmd.Context(), path, f.model)
	if err != nil {
		return err
	}
	defer m.Close()
	var sig signature
	var inputs tf.Named
	switch {
	case f.x != "":
		sig, inputs, err = f.readArray(m)
	case f.request != "":
		sig, inputs, err = f.readRequest(m, cmd.InOrStdin())
	default:
		if sig, err = m.signature(f.signature); err == nil {
			inputs, err = zerosFor(sig.Inputs(), f.batch)
		}
		if _, ok := sig.(pretrainedSignature); ok && err == nil {
			err = fillWithExamples(inputs, f.batch)
		}
	}
	if err != nil {
		return err
	}
	call := func(ctx context.Context) error {
		outputs, err := sig.Predict(ctx, inputs)
		host.Close(outputs)
		return err
	}
	start := time.Now()
	placement, err := sig.Prepare(cmd.Context(), inputs)
	if err != nil {
		return err
	}
	prepared := roundDuration(time.Since(start))
	if err := f.printLatency(cmd.Context(), call, rowsOf(inputs), cmd.OutOrStdout()); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "prepared in %v\nengine      %v\n", prepared, placement); err != nil {
		return err
	}
	if f.model.engine.Quantize != 0 && f.x+f.request != "" {
		if err := printDrift(cmd.Context(), path, f.model, sig, inputs, cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return printOpTimes(cmd.Context(), call, cmd.OutOrStdout())
}

func zerosFor(specs []tf.Spec, batch int) (tf.Named, error) {
	inputs := tf.Named{}
	for _, spec := range specs {
		dims := slices.Clone(spec.Shape)
		if len(dims) > 0 && dims[0] == tf.Unknown {
			dims[0] = batch
		} else if len(dims) > 0 && batch != 1 && batch != dims[0] {
			return nil, fmt.Errorf("input %q is %v, so it cannot have %d rows", spec.Name, spec.Shape, batch)
		}
		if dims == nil || slices.Contains(dims, tf.Unknown) {
			return nil, fmt.Errorf("input %q is %v, with sizes that cannot be guessed; give an input with --json or --x", spec.Name, spec.Shape)
		}
		elements := 1.0
		for _, size := range dims {
			elements *= float64(size)
		}
		if elements > maxBenchElements {
			return nil, fmt.Errorf("input %q would be %v, past the limit of %d elements", spec.Name, dims, maxBenchElements)
		}
		inputs[spec.Name] = tf.Zeros(spec.DType, dims...)
	}
	return inputs, nil
}

// rowsOf returns the first size that all inputs share, or 0.
func rowsOf(inputs tf.Named) (rows int) {
	for _, input := range inputs {
		shape := input.Shape()
		if len(shape) == 0 || rows != 0 && rows != shape[0] {
			return 0
		}
		rows = shape[0]
	}
	return rows
}

func (f benchFlags) printLatency(ctx context.Context, call func(context.Context) error, rows int, stdout io.Writer) error {
	start := time.Now()
	if err := call(ctx); err != nil {
		return err
	}
	first := time.Since(start)

	each, errs := make([][]time.Duration, f.callers), make([]error, f.callers)
	start = time.Now()
	var wg sync.WaitGroup
	for i := range each {
		wg.Go(func() {
			for {
				began := time.Now()
				errs[i] = call(ctx)
				each[i] = append(each[i], time.Since(began))
				if errs[i] != nil || time.Since(start) >= f.duration || len(each[i]) >= maxBenchCalls/f.callers {
					return
				}
			}
		})
	}
	wg.Wait()
	elapsed := time.Since(start)
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	all := slices.Concat(each...)
	slices.Sort(all)
	percentile := func(p int) time.Duration { return roundDuration(all[(len(all)*p+99)/100-1]) }
	rate := float64(len(all)) / elapsed.Seconds()
	throughput := fmt.Sprintf("%.1f calls/s", rate)
	if rows > 1 {
		throughput += fmt.Sprintf(", %.1f rows/s", rate*float64(rows))
	}
	_, err := fmt.Fprintf(stdout, "first call  %v\ncalls       %d in %v, %d at a time\nlatency     p50 %v, p90 %v, p99 %v, max %v\nthroughput  %s\n",
		roundDuration(first), len(all), roundDuration(elapsed), f.callers, percentile(50), percentile(90), percentile(99), percentile(100), throughput)
	return err
}

// roundDuration rounds to three significant digits.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

func printOpTimes(ctx context.Context, call func(context.Context) error, stdout io.Writer) error {
	times, err := tf.Profile(ctx, call) // builds the kernels
	if err == nil {
		times, err = tf.Profile(ctx, call)
	}
	if err != nil {
		return fmt.Errorf("running op by op: %w", err)
	}
	text := "One call, run op by op with nothing fused:\n" + times.String()
	if len(times) == 0 {
		text = "No op was timed: the model runs in a session or in LiteRT, or has no ops.\n"
	}
	_, err = fmt.Fprint(stdout, "\n", text)
	return err
}
