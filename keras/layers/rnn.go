package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A Cell is one step of a recurrent layer. Its Call gets the step's input and then
// the state, and returns the output and then the next state, each as [batch, size].
// Both methods must work before Build.
type Cell interface {
	Layer
	// StateSizes returns the size of each tensor of the state.
	StateSizes() []int
	// OutputSize returns the size of the output.
	OutputSize() int
}

// RNN runs a cell over the steps of [batch, steps, features], and returns its last
// output. The state starts from the argument "initial_state", or else from zeros.
// A step that the mask hides leaves the state as it is, and repeats the output before it.
type RNN struct {
	Base
	Cell Layer `keras:"cell,required"` // must be a [Cell]

	ReturnSequences bool `keras:"return_sequences"` // return every step's output
	ReturnState     bool `keras:"return_state"`     // return the last state after the output
	// GoBackwards takes the steps from last to first, and returns them in that order.
	GoBackwards bool `keras:"go_backwards"`
	// Stateful starts each batch from the last state of the one before, until
	// [Base.ResetState]. It needs a known batch size.
	Stateful bool `keras:"stateful"`
	// Unroll traces each step by itself, also for a long sequence. It needs a known length.
	Unroll            bool `keras:"unroll"`
	ZeroOutputForMask bool `keras:"zero_output_for_mask"` // a hidden step gives zeros

	recurrence
}

// Build implements [Layer].
func (l *RNN) Build(b *Builder) error { return l.buildVectors(b, l, l.Cell) }

// loopSettings are the settings that all recurrent layers have, under the same names.
type loopSettings struct {
	ReturnSequences, ReturnState, GoBackwards, Stateful, Unroll, ZeroOutputForMask, NoCuDNN bool
}

// recurrence is what every recurrent layer keeps from Build, and gives it its Call.
type recurrence struct {
	_ struct{} `keras:"time_major,only=false,omitzero"`
	_ struct{} `keras:"num_constants,only=0|null,omitzero"`
	_ struct{} `keras:"implementation,only=0|1|2,omitzero"`

	MaskQuirks

	loop   loopSettings
	cell   Layer
	shapes []tf.Shape // of the state, without the batch axis
	kept   []*tf.Variable
}

func (r *recurrence) isRecurrent() {}

func (r *recurrence) buildVectors(b *Builder, owner, cell Layer) error {
	b.Input()
	if b.RankAtLeast(0, 3); b.Err() != nil {
		return b.Err()
	}
	shapes, err := stateShapes(cell)
	if err != nil {
		return err
	}
	return r.build(b, owner, cell, shapes)
}

func stateShapes(layer Layer) (shapes []tf.Shape, err error) {
	cell, ok := layer.(Cell)
	if !ok || isNil(layer) {
		return nil, invalid("%s is no cell: it needs the methods of layers.Cell", ClassName(layer))
	}
	for _, size := range cell.StateSizes() {
		shapes = append(shapes, tf.Shape{size})
	}
	return shapes, nil
}

func (r *recurrence) build(b *Builder, owner, cell Layer, shapes []tf.Shape) error {
	if b.Err() != nil {
		return b.Err()
	}
	r.loop, r.cell, r.shapes, r.kept = *settingsAs[loopSettings](owner), cell, shapes, nil
	step := b.Input()
	step.Shape = slices.Delete(slices.Clone(step.Shape), 1, 2)
	for axis := 1; axis < len(step.Shape); axis++ {
		b.Dim(0, axis+1)
	}
	b.Sublayer("cell", cell, cellInputs(step, b.DType(), shapes)...)
	if !r.loop.Stateful {
		return nil
	}
	if step.Shape[0] == tf.Unknown {
		return invalid("a stateful layer needs a known batch size: give its input a BatchSize")
	}
	for _, shape := range shapes {
		r.kept = append(r.kept, b.State("rnn_state", append(tf.Shape{b.Dim(0, 0)}, shape...)))
	}
	return nil
}

func cellInputs(x tf.Spec, dtype tf.DType, state []tf.Shape) []tf.Spec {
	specs := []tf.Spec{x}
	for _, shape := range state {
		specs = append(specs, tf.Spec{DType: dtype, Shape: append(tf.Shape{x.Shape[0]}, shape...)})
	}
	return specs
}

// Call implements [Layer].
func (r *recurrence) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	in, err := r.sequenceOf(c, inputs[0])
	if err != nil {
		return nil, err
	}
	out, err := runCell(c, r.cell, in)
	if err != nil {
		return nil, err
	}
	for i, v := range r.kept {
		if err := v.Assign(c.Scope(), out.state[i].Cast(v.DType())); err != nil {
			return nil, err
		}
	}
	outputs := []*tf.Tensor{out.last}
	if r.loop.ReturnSequences {
		outputs[0] = out.outputs.SwapAxes(0, 1)
	}
	if r.loop.ReturnState {
		outputs = append(outputs, out.state...)
	}
	return xslices.Map(outputs, c.cast), nil
}

// OutputMasks implements [Masker].
func (r *recurrence) OutputMasks(c *Call, _ []*tf.Tensor) []*tf.Tensor {
	if !r.loop.ReturnSequences {
		return nil
	}
	return []*tf.Tensor{r.outputMask(c)}
}

// maxUnrolled bounds the time that a trace takes, since a file may claim any number of steps.
const maxUnrolled = 1 << 14

func (r *recurrence) sequenceOf(c *Call, x *tf.Tensor) (in sequence, err error) {
	if r.loop.Unroll && x.Shape()[1] == tf.Unknown {
		return in, invalid("Unroll needs a known size for the axis of steps, got shape %v", x.Shape())
	}
	if r.loop.Unroll && x.Shape()[1] > maxUnrolled {
		return in, invalid("Unroll takes at most %d steps, got shape %v", maxUnrolled, x.Shape())
	}
	inOrder := func(x *tf.Tensor) *tf.Tensor {
		if x = x.SwapAxes(0, 1); r.loop.GoBackwards {
			return x.Reverse(0)
		}
		return x
	}
	in = sequence{
		x: inOrder(x), unroll: r.loop.Unroll, zeroHidden: r.loop.ZeroOutputForMask, noCuDNN: r.loop.NoCuDNN,
		wantsOutputs: r.loop.ReturnSequences, wantsState: r.loop.ReturnState || r.loop.Stateful,
	}
	if mask := r.inputMask(c); mask != nil {
		if mask.Rank() == 3 && mask.Shape()[2] == 1 {
			mask = mask.Squeeze(2)
		}
		if mask.Rank() != 2 || !mask.Shape().Compatible(x.Shape()[:2]) {
			return in, invalid("want a mask of shape %v, got %v", x.Shape()[:2], mask.Shape())
		}
		in.mask = inOrder(mask.Cast(tf.Float32)).Cast(tf.Bool) // oneDNN logs an error when it sees bools transposed
	}
	in.state, err = r.firstState(c, x)
	return in, err
}

func (r *recurrence) firstState(c *Call, x *tf.Tensor) (state []*tf.Tensor, err error) {
	given := Arg[[]*tf.Tensor](c, "initial_state")
	if len(given) > 0 && (len(given) != len(r.shapes) || slices.Contains(given, nil)) {
		return nil, invalid("want %d tensors for initial_state, got %v", len(r.shapes), tensorlist.Specs(given))
	}
	for i, shape := range r.shapes {
		want := append(tf.Shape{x.Shape()[0]}, shape...)
		switch {
		case len(given) > 0 && !given[i].Shape().Compatible(want):
			return nil, invalid("want shape %v for tensor %d of initial_state, got %v", want, i, given[i].Shape())
		case len(given) > 0:
			state = append(state, given[i].ReshapeTo(shapeAfter(x, 1, operands(shape)...)))
		case r.loop.Stateful:
			state = append(state, c.Read(r.kept[i]))
		default:
			state = append(state, zerosFor(x, 1, shape, c.DType()))
		}
	}
	return state, nil
}
