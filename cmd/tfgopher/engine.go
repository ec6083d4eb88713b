package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// printDrift says how far the outputs of a call are from those of the model on TensorFlow, unquantized.
func printDrift(ctx context.Context, path string, flags modelFlags, sig signature, inputs tf.Named, out io.Writer) error {
	flags.engine.Engine, flags.engine.Quantize = saving.TensorFlow, 0
	m, err := formatOf(path, flags).open(ctx, path, flags)
	if err != nil {
		return err
	}
	defer m.Close()
	key := ""
	if keyed, ok := sig.(*saving.Signature); ok {
		key = keyed.Key()
	}
	exact, err := m.signature(key)
	if err != nil {
		return err
	}
	want, err := taking(exact, slices.Collect(maps.Keys(inputs))).Predict(ctx, inputs)
	if err != nil {
		return err
	}
	defer host.Close(want)
	got, err := sig.Predict(ctx, inputs)
	if err != nil {
		return err
	}
	defer host.Close(got)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		line, err := driftOf(got[name], want[name])
		if err == nil {
			_, err = fmt.Fprintf(out, "drift       %s: %s\n", naming.Printable(name), line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func driftOf(got, want *tf.Tensor) (string, error) {
	if !slices.Equal(got.Shape(), want.Shape()) || want.Shape().Size() == 0 {
		return fmt.Sprintf("its shape is %v, and was %v", got.Shape(), want.Shape()), nil
	}
	if !want.DType().IsFloat() {
		changed, err := tf.Value[int64](got.NotEqual(want).Cast(tf.Int64).Sum())
		return fmt.Sprintf("%d of %d values changed", changed, want.Shape().Size()), err
	}
	want = want.Cast(tf.Float64)
	moved := got.Cast(tf.Float64).Sub(want).Abs()
	numbers, err := tf.Values[float64](tf.Stack(0, moved.Max(), moved.Mean(), want.Abs().Max()))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("at most %.3g, on average %.3g, in values of up to %.3g", numbers[0], numbers[1], numbers[2]), nil
}

// printPlacements loads a model, and says where each signature of its summaries would run on one row.
func printPlacements(ctx context.Context, path string, flags modelFlags, summaries []summary, out io.Writer) error {
	for _, summary := range summaries {
		flags.tags = summary.Tags
		m, err := formatOf(path, flags).open(ctx, path, flags)
		if err != nil {
			return err
		}
		defer m.Close()
		for _, described := range summary.Signatures {
			sig, err := m.signature(described.Key)
			if err != nil {
				return err
			}
			placement, err := sig.Prepare(ctx, nil)
			if err != nil {
				placement.Reason = err
			}
			if _, err := fmt.Fprintf(out, "Engine of %s: %v\n", naming.Printable(described.Key), placement); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
