package gradients

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

const rulesScript = "testdata/rules.py"

var caseTables = map[string]func(d *draws) []program{
	"maths": mathCases, "special": specialCases, "complex": complexCases, "reductions": reductionCases,
	"arrays": arrayCases, "gather": gatherCases, "segments": segmentCases, "lists": listCases, "sparse": sparseCases, "csr": csrCases,
	"matmul": matMulCases, "matrices": matrixCases, "decompositions": decompositionCases,
	"activations": activationCases, "convolutions": convolutionCases, "pooling": poolingCases,
	"normalization": normalizationCases, "recurrent": recurrentCases, "images": imageCases,
	"quantization": quantizationCases, "random": randomCases, "empty": emptyCases, "variants": variantCases,
}

// onlyAsGiven are the subjects whose cases are not repeated in lower precisions,
// since their results change with the dtype or their kernels lack 16 bits.
var onlyAsGiven = []string{"decompositions", "empty", "random", "special"}

// TestRules checks the gradients of two objectives for each case. The first is a
// weighted sum of the outputs y. The second is the slope, in a fixed direction, of
// the weighted sum of y+y², so its gradient is of second order.
func TestRules(t *testing.T) {
	for subject, table := range caseTables {
		t.Run(subject, func(t *testing.T) {
			for _, p := range table(&draws{}) {
				t.Run(p.op, func(t *testing.T) { newTrial(t, p).check(t, !slices.Contains(onlyAsGiven, subject)) })
			}
		})
	}
}

// objective is a scalar function of a program's tensors.
type objective func(s *tf.Scope, leaves tensors) *tf.Tensor

type trial struct {
	program
	*flattened
	weights    tensors // by floating-point output
	directions tensors // by leaf
	single     bool    // some tensor has less than double precision
}

func newTrial(t *testing.T, p program) *trial {
	c, d := &trial{program: p, flattened: flatten(p)}, &draws{seed: 1000}
	like := func(x *tf.Tensor) *tf.Tensor {
		c.single = c.single || x.DType() != tf.Float64 && x.DType() != tf.Complex128
		return d.of(x.DType(), x.Shape()...)
	}
	for _, y := range evaluate(nil, c.root, c.leaves) {
		if err := y.Err(); err != nil {
			t.Fatal(err)
		}
		if isContinuous(y) {
			c.weights = append(c.weights, like(y))
		}
	}
	c.directions = make(tensors, len(c.leaves))
	for _, i := range c.sources {
		c.directions[i] = like(c.leaves[i])
	}
	return c
}

func weightedSum(x, weight *tf.Tensor) *tf.Tensor {
	return realPart(x.Mul(weight)).Cast(tf.Float64).Sum()
}

func (c *trial) loss(curved bool) objective {
	return func(s *tf.Scope, leaves tensors) *tf.Tensor {
		sum, weights := tf.Scalar(0.0), c.weights
		for _, y := range evaluate(s, c.root, leaves) {
			if y.Err() != nil {
				return y
			}
			if isContinuous(y) {
				if curved {
					y = y.Add(y.Mul(y))
				}
				sum, weights = sum.Add(weightedSum(y, weights[0])), weights[1:]
			}
		}
		return sum
	}
}

func (c *trial) slope(sources []int) objective {
	return func(s *tf.Scope, leaves tensors) *tf.Tensor {
		found, err := gradientsOf(c.loss(true), s, leaves, sources)
		if err != nil {
			return tf.Failed(err)
		}
		sum := tf.Scalar(0.0)
		for n, i := range sources {
			sum = sum.Add(weightedSum(found[n], c.directions[i]))
		}
		return sum
	}
}

// gradientsOf gives nil for a source that has no gradient.
func gradientsOf(f objective, s *tf.Scope, leaves tensors, sources []int) (tensors, error) {
	tape := NewTape(s)
	defer tape.Close()
	leaves = slices.Clone(leaves)
	var watched []Source
	for _, i := range sources {
		leaves[i] = tape.Watch(leaves[i])
		watched = append(watched, leaves[i])
	}
	found, err := tape.GradientWith(f(tape.Scope(), leaves), Options{Unconnected: Absent}, watched...)
	values := make(tensors, len(found))
	for i, g := range found {
		values[i] = g.Values
	}
	return values, err
}

// present lists the sources that have a gradient.
func present(sources []int, found tensors) (have []int) {
	for n, g := range found {
		if g != nil {
			have = append(have, sources[n])
		}
	}
	return have
}

func (c *trial) check(t *testing.T, inLowerPrecisions bool) {
	var python struct{ First, Second tensors }
	if !c.noPython {
		reference.Call(t, rulesScript, "differentiate", map[string]any{
			"program": c.root, "leaves": c.leaves, "sources": c.sources,
			"weights": c.weights, "directions": c.directions, "second": !c.noSecondOrder,
		}, &python)
	}
	first, err := gradientsOf(c.loss(false), nil, c.leaves, c.sources)
	if err != nil {
		t.Fatal(err)
	}
	active := present(c.sources, first)
	if len(active) == 0 {
		t.Fatal("no input has a gradient")
	}
	for n, g := range first {
		if x := c.leaves[c.sources[n]]; g != nil && (g.DType() != x.DType() || !g.Shape().Equal(x.Shape())) {
			t.Fatalf("gradient %d is %v for an input of %v", n, g.Spec(), x.Spec())
		}
	}
	c.agree(t, "eager against Python", first, python.First)
	c.matchDifferences(t, "first order", c.loss(false), active, slices.DeleteFunc(slices.Clone(first), isNil))
	for _, known := range []knowledge{shapesKnown, ranksKnown, nothingKnown} {
		c.checkTraced(t, known, first)
	}
	if inLowerPrecisions {
		c.checkLowerPrecisions(t, first)
	}
	if reference.Full() {
		c.checkCompiled(t, first)
	}
	if c.noSecondOrder {
		return
	}

	if !c.noPython {
		active = present(c.sources, python.First)
	}
	second, err := gradientsOf(c.slope(active), nil, c.leaves, active)
	if err != nil {
		if c.noPython || python.Second != nil {
			t.Fatalf("second order: %v", err)
		}
		return
	}
	for n, i := range active {
		if second[n] == nil {
			second[n] = c.leaves[i].ZerosLike()
		}
	}
	c.agree(t, "second order against Python", second, python.Second)
	c.matchDifferences(t, "second order", c.slope(active), active, second)
}

func isNil(t *tf.Tensor) bool { return t == nil }

// agree compares the gradients that want has.
func (c *trial) agree(t *testing.T, label string, got, want tensors) {
	t.Helper()
	tolerance := 1e-9
	if c.single {
		tolerance = 1e-4
	}
	for i := range want {
		if want[i] != nil {
			reference.Near(t, fmt.Sprintf("%s: gradient %d", label, i), got[i], want[i], tolerance)
		}
	}
}

// matchDifferences compares each gradient with a central difference in one direction.
func (c *trial) matchDifferences(t *testing.T, label string, f objective, sources []int, found tensors) {
	t.Helper()
	if c.noDifferences {
		return
	}
	step, tolerance := 1e-6, 1e-6
	if c.single {
		step, tolerance = 1e-3, 1e-2
	}
	for n, i := range sources {
		moved := func(by float64) *tf.Tensor {
			leaves := slices.Clone(c.leaves)
			leaves[i] = leaves[i].Add(c.directions[i].Mul(by))
			return f(nil, leaves)
		}
		want := moved(step).Sub(moved(-step)).Div(2 * step)
		if value, _ := tf.Value[float64](want); math.IsNaN(value) {
			t.Errorf("%s: the difference for input %d is NaN", label, i)
		}
		got := weightedSum(conj(found[n]), c.directions[i])
		reference.Near(t, fmt.Sprintf("%s against differences: input %d", label, i), got, want, tolerance)
	}
}
