package gradients

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// checkLowerPrecisions repeats a case in the dtypes that models train in, wherever
// TensorFlow has the kernels. In 16 bits, rounding makes ties and moves kinks, so
// only the dtype is checked.
func (c *trial) checkLowerPrecisions(t *testing.T, double tensors) {
	t.Helper()
	for _, dtype := range []tf.DType{tf.Float32, tf.Float16, tf.BFloat16} {
		lower := func(all tensors) (lowered tensors) {
			for _, x := range all {
				if x.DType() == tf.Float64 {
					x = x.Cast(dtype)
				}
				lowered = append(lowered, x)
			}
			return lowered
		}
		low := *c
		low.weights = lower(c.weights)
		leaves, loss := lower(c.leaves), low.loss(false)
		if c.single || loss(nil, leaves).Err() != nil {
			continue
		}
		got, err := gradientsOf(loss, nil, leaves, present(c.sources, double))
		if err != nil {
			t.Errorf("in %v: %v", dtype, err)
		} else if dtype == tf.Float32 {
			low.single = true
			low.agree(t, "in float32", got, lower(slices.DeleteFunc(slices.Clone(double), isNil)))
		}
	}
}

// knowledge is what a trace knows of the tensors that it is given.
type knowledge string

const (
	shapesKnown  knowledge = "shapes known"
	ranksKnown   knowledge = "ranks known"
	nothingKnown knowledge = "nothing known" // not even the values of axes and indices
)

func (c *trial) checkTraced(t *testing.T, known knowledge, eager tensors) {
	t.Helper()
	fed := c.sources
	if known == nothingKnown {
		fed = xslices.Range(0, len(c.leaves))
	}
	var specs []tf.Spec
	for _, x := range pick(c.leaves, fed) {
		spec := tf.Spec{DType: x.DType(), Shape: x.Shape()}
		switch known {
		case ranksKnown:
			spec.Shape = slices.Repeat(tf.Shape{tf.Unknown}, x.Rank())
		case nothingKnown:
			spec.Shape = nil
		}
		specs = append(specs, spec)
	}
	traced := tf.NewFunction(func(s *tf.Scope, in tensors) (tensors, error) {
		return gradientsOf(c.loss(false), s, c.replacing(fed, in), present(c.sources, eager))
	}, tf.FunctionOptions{Inputs: specs})
	defer traced.Close()
	got, err := traced.Call(nil, pick(c.leaves, fed)...)
	mayRefuse := known == nothingKnown || known == ranksKnown && slices.Contains(needMatrixSizes, c.op)
	switch {
	case err == nil:
		c.agree(t, "traced with "+string(known), got, slices.DeleteFunc(slices.Clone(eager), isNil))
	case !mayRefuse || !errors.Is(err, errForward) && !strings.Contains(err.Error(), "must be known while tracing"):
		t.Errorf("traced with %s: %v", known, err)
	}
}

// needMatrixSizes are the ops whose rules differ for tall and wide matrices,
// and those for which TensorFlow's shape inference needs the sizes.
var needMatrixSizes = []string{"Qr", "MatrixSolveLs", "MatrixDiagV2", "MatrixDiagV3", "MatrixSetDiagV3"}

// checkCompiled compares the gradient under XLA, where that has the kernels. It
// breaks ties in ways of its own, so those are left out.
func (c *trial) checkCompiled(t *testing.T, eager tensors) {
	t.Helper()
	compiled := func(body func(s *tf.Scope, leaves tensors) (tensors, error)) (tensors, error) {
		f := tf.NewFunction(func(s *tf.Scope, in tensors) (tensors, error) {
			return body(s, c.replacing(c.sources, in))
		}, tf.FunctionOptions{XLA: true})
		defer f.Close()
		return f.Call(nil, pick(c.leaves, c.sources)...)
	}
	forward := func(s *tf.Scope, leaves tensors) (tensors, error) { return tensors{c.loss(false)(s, leaves)}, nil }
	if _, err := compiled(forward); err != nil || c.noDifferences {
		return
	}
	got, err := compiled(func(s *tf.Scope, leaves tensors) (tensors, error) {
		return gradientsOf(c.loss(false), s, leaves, present(c.sources, eager))
	})
	if err != nil && strings.Contains(err.Error(), "OpKernel for XLA_CPU_JIT") {
		t.Logf("XLA lacks a kernel: %v", err)
		return
	}
	if err != nil {
		t.Fatalf("under XLA: %v", err)
	}
	c.agree(t, "under XLA", got, slices.DeleteFunc(slices.Clone(eager), isNil))
}

// replacing returns the leaves, with values at the given positions.
func (c *trial) replacing(positions []int, values tensors) tensors {
	leaves := slices.Clone(c.leaves)
	for n, i := range positions {
		leaves[i] = values[n]
	}
	return leaves
}
