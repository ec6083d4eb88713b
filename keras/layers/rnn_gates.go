package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// cellSettings are the settings of any built-in cell, under the same names.
type cellSettings struct {
	Units                                                    int
	Activation, RecurrentActivation                          activations.Activation
	NoBias, NoUnitForgetBias, ResetBefore                    bool
	KernelInitializer, RecurrentInitializer, BiasInitializer initializers.Initializer
	KernelRegularizer, RecurrentRegularizer, BiasRegularizer regularizers.Regularizer
	KernelConstraint, RecurrentConstraint, BiasConstraint    constraints.Constraint
	Dropout, RecurrentDropout                                float64
	Seed                                                     *int64
}

// A cellKind is what tells the built-in cells apart.
type cellKind struct {
	gates  int
	groups []int // how many gates in a row can share one product with the state
	kernel recurrent.Cell
	// advance takes a step. Apart holds the input's share of a gate that does not simply add it.
	advance func(g *gatedCell, sum gateSums, apart, state []*tf.Tensor) []*tf.Tensor
}

// gateSums returns, for each gate of a range, the input's share plus that of h.
type gateSums func(from, to int, h *tf.Tensor) []*tf.Tensor

// gatedCell is what every built-in cell keeps from Build, and gives it its Call.
type gatedCell struct {
	_ struct{} `keras:"implementation,only=0|1|2,omitzero"`

	set         cellSettings
	kind        *cellKind
	resetsAfter bool
	onGPU       func() bool // asked at each call, since weights can move
	window      tf.Shape    // of a ConvLSTM, and else nil
	slide       convolution // likewise

	kernel, recurrent, bias *tf.Variable
	random                  *tf.Random
}

func (g *gatedCell) buildVectors(b *Builder, cell Cell, kind *cellKind) error {
	g.set = *settingsAs[cellSettings](cell)
	if err := b.cellInputs(cell); err != nil {
		return err
	}
	b.Rank(0, 2)
	g.build(b, kind, b.Dim(0, 1))
	return nil
}

// cellInputs requires an input and the state of a cell.
func (b *Builder) cellInputs(cell Cell) error {
	sizes := cell.StateSizes()
	if got := len(b.Inputs()) - 1; got != len(sizes) {
		return invalid("want an input and then %d tensors of state, got %d inputs", len(sizes), got+1)
	}
	b.RankAtLeast(0, 2)
	for i, size := range sizes {
		if b.Rank(i+1, 2); b.Dim(i+1, 1) != size {
			b.fail(invalid("want size %d for tensor %d of the state, got shape %v", size, i, b.Inputs()[i+1].Shape))
		}
	}
	return b.Err()
}

func (g *gatedCell) build(b *Builder, kind *cellKind, features int) {
	set := g.set
	g.kind, g.resetsAfter = kind, kind == gruKind && !set.ResetBefore
	width := kind.gates * set.Units
	g.kernel = b.Weight("kernel", slices.Concat(g.window, tf.Shape{features, width}), WeightOptions{
		Initializer: set.KernelInitializer, Regularizer: set.KernelRegularizer, Constraint: set.KernelConstraint,
	})
	g.recurrent = b.Weight("recurrent_kernel", slices.Concat(g.window, tf.Shape{set.Units, width}), WeightOptions{
		Initializer: set.RecurrentInitializer, Regularizer: set.RecurrentRegularizer, Constraint: set.RecurrentConstraint,
	})
	if !set.NoBias {
		shape, options := tf.Shape{width}, WeightOptions{Initializer: set.BiasInitializer, Regularizer: set.BiasRegularizer, Constraint: set.BiasConstraint}
		if g.resetsAfter {
			shape = tf.Shape{2, width}
		}
		if kind == lstmKind && !set.NoUnitForgetBias {
			options.Initializer = unitForgetBias{set.BiasInitializer}
		}
		g.bias = b.Weight("bias", shape, options)
	}
	if set.Dropout > 0 || set.RecurrentDropout > 0 {
		g.random = b.Random(set.Seed)
	}
	g.onGPU = func() bool { return isOnGPU(g.kernel) }
}

// Call implements [Layer].
func (g *gatedCell) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	out, err := g.runSequence(c, sequence{x: inputs[0].Cast(c.DType()).ExpandDims(0), state: inputs[1:], unroll: true, wantsState: true})
	if err != nil {
		return nil, err
	}
	return append([]*tf.Tensor{out.last.In(nil)}, out.state...), nil
}

func (g *gatedCell) runSequence(c *Call, in sequence) (sequenceResult, error) {
	prepare := func(x *tf.Tensor) ([]*tf.Tensor, stepFunction) { return g.prepare(c, x, in.state[0]) }
	switch {
	case g.usesCuDNN(c, in):
		return g.runCuDNN(c, in), nil
	case g.usesKernel(c, in):
		return g.runKernel(c, in)
	case in.mask != nil && g.hasDefaultActivations() && taping(c.Scope(), in.x):
		return in.runPacked(c.Scope(), prepare)
	}
	xs, step := prepare(in.x)
	return in.run(c.Scope(), xs, step)
}

// hasDefaultActivations reports whether the activations are the default ones, which bound the state.
func (g *gatedCell) hasDefaultActivations() bool {
	return g.set.Activation == activations.Tanh && (g.kind == simpleKind || g.set.RecurrentActivation == activations.Sigmoid)
}

// prepare does for all steps at once what does not depend on the state. It returns
// the tensors of which each step takes a row.
func (g *gatedCell) prepare(c *Call, x, h *tf.Tensor) ([]*tf.Tensor, stepFunction) {
	groups := g.kind.groups
	// Keras then drops other inputs for each gate.
	gatesApart := c.Training() && (g.set.RecurrentDropout > 0 || g.window != nil && g.set.Dropout > 0)
	if gatesApart {
		groups = slices.Repeat([]int{1}, g.kind.gates)
	}
	kernels, recurrents := g.columns(c.Read(g.kernel), groups), g.columns(c.Read(g.recurrent), groups)
	biases, resetBias := g.biases(c, groups)

	var xs, apart []*tf.Tensor
	var dropped *tf.Tensor
	products := make([]recurrentProduct, len(groups))
	for i := range groups {
		if i == 0 || gatesApart {
			dropped = mergeSteps(g.dropInputs(c, x))
		}
		addends := splitSteps(g.project(dropped, kernels[i], biases[i]), x)
		if g.resetsAfter && i == len(groups)-1 {
			apart, addends = []*tf.Tensor{addends}, resetBias.BroadcastTo(shapeAfter(x, 2, g.set.Units))
		}
		products[i] = recurrentProduct{kernel: recurrents[i], kept: g.dropoutMask(c, h, g.set.RecurrentDropout), first: len(xs)}
		xs = append(xs, products[i].prepare(c.Scope(), addends)...)
	}
	return append(xs, apart...), func(s *tf.Scope, rows, state []*tf.Tensor) []*tf.Tensor {
		sum := func(from, to int, h *tf.Tensor) (sums []*tf.Tensor) {
			gate := 0
			for i, count := range groups {
				if from <= gate && gate < to {
					sums = append(sums, splitInto(products[i].add(s, rows, h), count, -1)...)
				}
				gate += count
			}
			return sums
		}
		return g.kind.advance(g, sum, rows[len(xs):], state)
	}
}

// columns cuts a weight into the parts for groups of gates.
func (g *gatedCell) columns(weight *tf.Tensor, groups []int) (parts []*tf.Tensor) {
	if len(groups) == 1 {
		return []*tf.Tensor{weight}
	}
	start := 0
	for _, count := range groups {
		parts = append(parts, weight.Slice(tf.Ellipsis, tf.Span(start, start+count*g.set.Units)))
		start += count * g.set.Units
	}
	return parts
}

// biases returns what is added to the input's share of each group, and the bias
// that a GRU's reset gate scales.
func (g *gatedCell) biases(c *Call, groups []int) (biases []*tf.Tensor, reset *tf.Tensor) {
	switch {
	case g.bias == nil:
		return make([]*tf.Tensor, len(groups)), tf.Zeros(c.DType()).In(c.Scope())
	case !g.resetsAfter:
		return g.columns(c.Read(g.bias), groups), nil
	}
	parts := g.columns(c.Read(g.bias), groups)
	last := len(parts) - 1
	biases = xslices.Map(parts[:last], func(both *tf.Tensor) *tf.Tensor { return both.Sum(0) })
	return append(biases, parts[last].Slice(tf.At(0))), parts[last].Slice(tf.At(1))
}

func (g *gatedCell) project(x, kernel, bias *tf.Tensor) *tf.Tensor {
	if g.window != nil {
		x = nn.Conv(x, kernel, g.slide.options)
	} else {
		x = x.MatMul(kernel)
	}
	if bias == nil {
		return x
	}
	return nn.BiasAdd(x, bias)
}

func (g *gatedCell) dropInputs(c *Call, x *tf.Tensor) *tf.Tensor {
	if !appliesDropout(c, g.set.Dropout) {
		return x
	}
	return nn.Dropout(c.Scope(), g.random, x, g.set.Dropout, append([]int{1}, slices.Repeat([]int{tf.Unknown}, x.Rank()-1)...)...)
}

func (g *gatedCell) dropoutMask(c *Call, like *tf.Tensor, rate float64) *tf.Tensor {
	if !appliesDropout(c, rate) {
		return nil
	}
	return nn.Dropout(c.Scope(), g.random, like.OnesLike(), rate)
}

// appliesDropout follows Keras, whose cells take a rate of 1 for none.
func appliesDropout(c *Call, rate float64) bool { return c.Training() && rate > 0 && rate < 1 }
