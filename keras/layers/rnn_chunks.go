package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/control"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// chunkSteps is how many steps one iteration takes. More would share the loop's
// cost better, but waste more on samples that have ended, and outgrow the cache.
const chunkSteps = 8

// A chunkedLoop is how the standard cells train on a CPU. Each iteration takes a few
// steps of the samples that have not ended, with one product for all of their inputs
// and one for each weight's gradient. Its trace has the same size for any length.
type chunkedLoop struct {
	cell   *fusedCell
	steps  int // in a chunk
	states int // how many tensors of the state it returns, each with the rows of all steps
	extent engine.Extent
}

func newChunkedLoop(cell *fusedCell, in sequence) chunkedLoop {
	length, samples := in.x.Shape()[0], in.x.Shape()[1]
	if length == tf.Unknown {
		length = chunkSteps * chunkSteps // for the estimate of its cost
	}
	chunks := (length-1)/chunkSteps + 1
	steps := (length-1)/chunks + 1
	const stepsInAKernel = 2 // on average: most take one, and a few the whole chunk
	return chunkedLoop{cell, steps, in.wantedStates(), engine.Extent{Iterations: chunks, Rows: stepsInAKernel * max(samples, 1), PerSample: samples == tf.Unknown}}
}

// chunkedInputs are the operands of a chunkedLoop after the first, or their gradients.
type chunkedInputs struct {
	x                 *tf.Tensor // packed rows
	kernel, recurrent *tf.Tensor
	bias, resetBias   *tf.Tensor // added to the share of x, and to that of the state in a GRU
	state             []*tf.Tensor
}

func (in chunkedInputs) list() []*tf.Tensor {
	return append([]*tf.Tensor{in.x, in.kernel, in.recurrent, in.bias, in.resetBias}, in.state...)
}

func chunkedInputsOf(list []*tf.Tensor) chunkedInputs {
	return chunkedInputs{list[0], list[1], list[2], list[3], list[4], list[5:]}
}

func (g *gatedCell) trainsInChunks(c *Call, in sequence) bool {
	hasDefaultActivations := g.hasDefaultActivations() && g.window == nil && (g.kind != gruKind || g.resetsAfter) && (g.set.RecurrentDropout == 0 || !c.Training())
	wide := c.DType() == tf.Float32 || c.DType() == tf.Float64 // enough to sum a gradient over many chunks
	return hasDefaultActivations && wide && !in.unroll && !slices.Contains(in.x.Shape(), 0) && taping(c.Scope(), in.x) && !compiling(c.Scope()) && !g.onGPU()
}

func (g *gatedCell) runChunks(c *Call, in sequence) (sequenceResult, error) {
	loop, mask := newChunkedLoop(g.kind.fused, in), in.mask
	if mask == nil {
		mask = tf.Fill(shapeAfter(in.x, 2).In(c.Scope()), true, tf.Bool)
	}
	p, order, samples := newPacking(mask).inChunks(loop.steps)
	zeros := tf.Zeros(c.DType(), g.kernel.Shape()[1])
	operands := chunkedInputs{
		x:      mergeSteps(g.dropInputs(c, in.x)).Gather(p.sources(), 0),
		kernel: c.Read(g.kernel), recurrent: c.Read(g.recurrent), bias: zeros, resetBias: zeros,
		state: xslices.Map(in.state, func(x *tf.Tensor) *tf.Tensor { return x.Gather(order, 0) }),
	}
	if g.bias != nil {
		if operands.bias = c.Read(g.bias); g.resetsAfter {
			both := operands.bias.Unstack(0)
			operands.bias, operands.resetBias = both[0], both[1]
		}
	}
	results, err := gradients.Custom(c.Scope(), loop.forward, loop.gradient, slices.Insert(operands.list(), 0, samples)...)
	if err != nil {
		return sequenceResult{}, err
	}
	return p.unpack(in, results[0], p.ends(results[:loop.states])), nil
}

// forward takes the number of samples in each chunk, and then the chunkedInputs. It returns
// the rows of the state, and then a list of what each chunk keeps for the backward pass.
func (l chunkedLoop) forward(s *tf.Scope, operands []*tf.Tensor) ([]*tf.Tensor, error) {
	samples, in := operands[0], chunkedInputsOf(operands[1:])
	dtype, rows := in.x.DType(), tf.Shape{tf.Unknown, in.recurrent.Shape()[0]}
	lists := append(slices.Repeat([]*tf.Tensor{emptyList(s, rows, dtype)}, l.states), emptyList(s, l.keptShape(in), dtype))
	vars, err := l.repeat(s, samples, slices.Concat(lists, in.state), len(in.state), false, func(c chunk, vars []*tf.Tensor) []*tf.Tensor {
		state := xslices.Map(vars[len(lists):], func(x *tf.Tensor) *tf.Tensor { return rowsOf(x, 0, c.samples) })
		var steps [][]*tf.Tensor
		for _, addend := range l.bySteps(op.BiasAdd(c.rowsOf(in.x).MatMul(in.kernel), in.bias)) {
			next, kept := l.cell.forward(addend, state[0].MatMul(in.recurrent), in.resetBias, state)
			steps, state = append(steps, slices.Concat(next[:l.states], state, kept)), next
		}
		columns := transposed(steps)
		results := xslices.Map(columns[:l.states], func(column []*tf.Tensor) *tf.Tensor { return tf.Concat(0, column...) })
		results = append(results, tf.Stack(0, slices.Concat(columns[l.states:]...)...))
		for i := range results {
			results[i] = op.TensorListPushBack(vars[i], results[i])
		}
		return append(results, state...)
	})
	if err != nil {
		return nil, err
	}
	for i := range l.states {
		vars[i] = joinRows(vars[i], rows, dtype)
	}
	return vars[:len(lists)], nil
}

// keptShape is that of what a chunk keeps: the state before each step, then the cell's own tensors.
func (l chunkedLoop) keptShape(in chunkedInputs) tf.Shape {
	return tf.Shape{(len(in.state) + l.cell.kept) * l.steps, tf.Unknown, in.recurrent.Shape()[0]}
}

// A chunk is one iteration's share of the packed rows.
type chunk struct{ index, samples, start, size *tf.Tensor }

func (c chunk) rowsOf(x *tf.Tensor) *tf.Tensor { return rowsOf(x, c.start, c.size) }

// repeat runs body on each chunk. So many of its last variables have a row for each sample.
func (l chunkedLoop) repeat(s *tf.Scope, samples *tf.Tensor, init []*tf.Tensor, bySample int, reverse bool,
	body func(chunk, []*tf.Tensor) []*tf.Tensor,
) ([]*tf.Tensor, error) {
	if err := tensorlist.FirstError(init); err != nil {
		return nil, err
	}
	shapes := xslices.Map(init, func(t *tf.Tensor) engine.Shape { return engine.Shape(slices.Clone(t.Shape())) })
	for _, shape := range shapes[len(shapes)-bySample:] {
		shape[0] = tf.Unknown
	}
	count, sizes := samples.DynamicSize(), samples.Mul(l.steps)
	table := tf.Stack(1, tf.Range(0, count, 1), samples, sizes.CumSum(0).Sub(sizes), sizes)
	if reverse {
		table = table.Reverse(0)
	}
	final, err := control.While((*engine.Scope)(s), control.Loop{
		Init: bridge.Unwrap(init), Shapes: shapes, Limit: (*engine.Tensor)(count), Extent: l.extent,
		Body: func(_ *engine.Scope, i *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor {
			row := table.Gather((*tf.Tensor)(i), 0).Unstack(0)
			return bridge.Unwrap(body(chunk{row[0], row[1], row[2], row[3]}, bridge.Wrap(vars)))
		},
	})
	return bridge.Wrap(final), err
}

func (l chunkedLoop) bySteps(rows *tf.Tensor) []*tf.Tensor { return splitInto(rows, l.steps, 0) }

func transposed(rows [][]*tf.Tensor) [][]*tf.Tensor {
	columns := make([][]*tf.Tensor, len(rows[0]))
	for _, row := range rows {
		for i, t := range row {
			columns[i] = append(columns[i], t)
		}
	}
	return columns
}
