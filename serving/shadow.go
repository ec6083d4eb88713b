package serving

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// shadow has a version answer a request again later, and measures how far its answer is from the one given.
func (m *model) shadow(number int64, key string, inputs, given tf.Named) {
	// A copy holds no version while it waits, so it delays no swap. One whose version is gone is not counted.
	onVersion := func(do func(v *Version) (result string)) {
		if v, err := m.acquire(Target{Version: &number}); err == nil {
			defer v.inFlight.Done()
			m.manager.metrics.shadowed.WithLabelValues(m.name, v.label[0], do(v)).Inc()
		}
	}
	if !m.shadows.add(inputs, given, func(inputs, given tf.Named) {
		onVersion(func(v *Version) string { return v.compare(key, inputs, given) })
	}) {
		onVersion(func(*Version) string { return "dropped" })
	}
}

// compare returns the result under which the copy of a request is counted.
func (v *Version) compare(key string, inputs, given tf.Named) (result string) {
	m := v.model
	ctx, cancel := context.WithTimeout(m.ctx, m.manager.options.Limits.Timeout)
	defer cancel()
	var outputs tf.Named
	s, err := wire.Find(v, key, func() []string { return slices.Collect(maps.Keys(inputs)) })
	if err == nil {
		outputs, err = v.run(ctx, s, inputs)
	}
	if err != nil {
		if m.ctx.Err() == nil {
			m.boundedLog.Warn("a shadow failed", "version", v.number, "error", wire.Message(err))
		}
		return "failed"
	}
	defer host.Close(outputs)
	result = "compared"
	for name, output := range given {
		far, err := difference(output, outputs[name])
		if err != nil {
			m.boundedLog.Warn("a shadow's answer cannot be compared", "version", v.number, "output", name, "error", err)
			result = "mismatched"
			continue
		}
		m.manager.metrics.differences.WithLabelValues(m.name, v.label[0], strings.ToValidUTF8(name, "\uFFFD")).Observe(far)
	}
	return result
}

// difference returns the largest distance between floats, and for other dtypes the share of the elements that differ.
func difference(given, shadow *tf.Tensor) (far float64, err error) {
	if shadow == nil {
		return 0, errors.New("it lacks this output")
	}
	if given.DType() != shadow.DType() || !given.Shape().Equal(shadow.Shape()) {
		return 0, fmt.Errorf("it is %v %v, not %v %v", shadow.DType(), shadow.Shape(), given.DType(), given.Shape())
	}
	err = host.View([]*tf.Tensor{given, shadow}, func(values []host.Tensor) error {
		a, b := values[0], values[1]
		n, size, unequal := a.Shape.Size(), a.DType.Size(), 0
		for i := range n {
			switch a.DType {
			case tf.Float16, tf.BFloat16, tf.Float32, tf.Float64:
				if x, y := a.Float(i), b.Float(i); x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
					if far = max(far, math.Abs(x-y)); math.IsNaN(far) || math.IsInf(far, 0) {
						return fmt.Errorf("element %d is %v, not %v", i, y, x)
					}
				}
			case tf.String:
				if a.Strings[i] != b.Strings[i] {
					unequal++
				}
			default:
				if !bytes.Equal(a.Data[i*size:][:size], b.Data[i*size:][:size]) {
					unequal++
				}
			}
		}
		if unequal > 0 {
			far = float64(unequal) / float64(n)
		}
		return nil
	})
	return far, err
}
