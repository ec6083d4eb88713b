package recurrent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/kernels"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Name is what TFGOPHER_DISABLE lists to turn the kernels off.
const Name = "recurrent"

// Enabled reports whether the kernels can and may be used.
func Enabled() bool {
	return !base.Disabled(Name) && !runtime.HasGPU() && kernels.Register() == nil
}

// A Cell is a kind of step, with Keras's default activations. The values are those of tfk_cell.
type Cell int

// The cells.
const (
	Simple Cell = iota
	LSTM
	GRU
	GRUResetBefore
)

// A Hidden says what a step that the mask hides puts out. The values are those of tfk_hidden.
type Hidden int

// Such a step always leaves the state as it is.
const (
	HiddenState    Hidden = iota // the state
	HiddenPrevious               // the output before it, which at first is zeros
	HiddenZeros
)

// A Layer is the settings of a kernel.
type Layer struct {
	Cell      Cell
	Units     int
	Sequences bool // whether every step's output follows the last state among the results
	Hidden    Hidden

	needsSteps bool // whether an empty sequence is refused
	lanes      int  // if set, the most floats in a vector
}

// Operands are the float32 inputs of a layer, or their gradients.
type Operands struct {
	X                       *engine.Tensor // [steps, batch, features]
	Kernel, Recurrent, Bias *engine.Tensor // as Keras has them
	State                   []*engine.Tensor
	Mask                    []*engine.Tensor // none, or bools of [steps, batch]
}

// List returns the operands in order.
func (o Operands) List() []*engine.Tensor {
	return slices.Concat([]*engine.Tensor{o.X, o.Kernel, o.Recurrent, o.Bias}, o.State, o.Mask)
}

// Operands is the inverse of [Operands.List].
func (l *Layer) Operands(list []*engine.Tensor) Operands {
	end := 4 + l.states()
	return Operands{list[0], list[1], list[2], list[3], list[4:end], list[end:]}
}

func (l *Layer) states() int {
	if l.Cell == LSTM {
		return 2
	}
	return 1
}

// Results returns how many results the layer has.
func (l *Layer) Results() int {
	if l.Sequences {
		return l.states() + 1
	}
	return l.states()
}

// Forward runs the layer eagerly. In training, what [Layer.Backward] needs follows the results.
func (l *Layer) Forward(s *engine.Scope, in Operands, training bool) ([]*engine.Tensor, error) {
	return eagerly(s, func(b builder) []*engine.Tensor { return b.forward(l, in, training) })
}

// Backward eagerly returns the gradients of the operands but the mask, given those of the results.
// That of x is empty unless it is wanted.
func (l *Layer) Backward(s *engine.Scope, in Operands, kept *engine.Tensor, seeds []*engine.Tensor, wantsX bool) ([]*engine.Tensor, error) {
	return eagerly(s, func(b builder) []*engine.Tensor { return b.backward(l, in, kept, seeds, wantsX) })
}

func eagerly(s *engine.Scope, run func(builder) []*engine.Tensor) ([]*engine.Tensor, error) {
	ticket, stop := Ticket(s)
	defer stop()
	return engine.Tidy(s, func(s *engine.Scope) ([]*engine.Tensor, error) {
		results := run(builder{s, ticket})
		if err := engine.FirstError(results); err != nil {
			return nil, cmp.Or(base.Wrap(s.Context().Err()), err)
		}
		return results, nil
	})
}

// Ticket returns the input by which the kernels of one call learn that the scope's context has ended.
func Ticket(s *engine.Scope) (_ *engine.Tensor, stop func() bool) {
	ticket, stop := kernels.Watch(s.Context())
	return engine.FromBytes(engine.Int64, nil, base.AsBytes([]int64{ticket})), stop
}

// Refused reports whether a call failed since a kernel does not take the shapes that it got.
// The loop that it stands for may take them, by broadcasting.
func Refused(err error) bool {
	return err != nil && strings.Contains(err.Error(), "a recurrent layer's")
}

// A builder runs ops in a scope, or adds them to its trace.
type builder struct {
	scope  *engine.Scope
	ticket *engine.Tensor
}

func (b builder) op(name string, inputs ...*engine.Tensor) *engine.Tensor {
	return engine.Call{Op: name, Scope: b.scope, Inputs: inputs}.One()
}

func (b builder) opWith(name, attr string, value any, inputs ...*engine.Tensor) *engine.Tensor {
	return engine.Call{Op: name, Scope: b.scope, Inputs: inputs, Attrs: []engine.Attr{{Name: attr, Value: value}}}.One()
}

// shaped tells a trace the shape of a kernel's output, which the C API cannot infer.
func (b builder) shaped(t *engine.Tensor, shape engine.Shape) *engine.Tensor {
	if !b.scope.Tracing() {
		return t
	}
	return b.opWith("EnsureShape", "shape", shape, t)
}

func (l *Layer) attrs() []engine.Attr {
	attrs := []engine.Attr{{Name: "cell", Value: int(l.Cell)}, {Name: "units", Value: l.Units}}
	if l.lanes > 0 {
		attrs = append(attrs, engine.Attr{Name: "lanes", Value: l.lanes})
	}
	return attrs
}

// pass calls the op of one direction, whose flag says whether it gives its optional output.
func (b builder) pass(op, flag string, set bool, l *Layer, x layout, state, mask []*engine.Tensor, others ...*engine.Tensor) engine.Call {
	return engine.Call{
		Op: op, Scope: b.scope, Inputs: slices.Concat([]*engine.Tensor{x.stored, b.ticket}, state, mask, others), Lists: []int{len(state), len(mask)},
		Attrs: append(l.attrs(), []engine.Attr{
			{Name: "hidden", Value: int(l.Hidden)}, {Name: "sequences", Value: l.Sequences}, {Name: "needs_steps", Value: l.needsSteps},
			{Name: "time_major", Value: !x.swapped}, {Name: "reverse", Value: x.reversed},
			{Name: "threads", Value: runtime.Threads()}, {Name: flag, Value: set},
		}...),
	}
}

func (b builder) forward(l *Layer, in Operands, training bool) []*engine.Tensor {
	packed := engine.Call{
		Op: "_TfgopherPackRecurrent", Scope: b.scope, Inputs: []*engine.Tensor{in.Kernel, in.Recurrent, in.Bias},
		Attrs: append(l.attrs(), engine.Attr{Name: "N", Value: l.states()}),
	}.One()
	x := layoutOf(in.X)
	out := b.pass("_TfgopherRecurrent", "training", training, l, x, in.State, in.Mask, packed).Fixed(l.states() + 2)
	results := xslices.Map(out[:l.states()], func(t *engine.Tensor) *engine.Tensor {
		return b.shaped(t, engine.Shape{in.X.Shape().Dim(1), l.Units})
	})
	if l.Sequences {
		outputs := b.shaped(out[l.states()], engine.Shape{x.stored.Shape().Dim(0), x.stored.Shape().Dim(1), l.Units})
		results = append(results, b.swapIf(x.swapped, outputs))
	}
	if training {
		results = append(results, out[l.states()+1])
	}
	return results
}

func (b builder) backward(l *Layer, in Operands, kept *engine.Tensor, seeds []*engine.Tensor, wantsX bool) []*engine.Tensor {
	x, ofOutputs := layoutOf(in.X), seeds[0] // which is not read without sequences
	if l.Sequences {
		ofOutputs = b.swapIf(x.swapped, seeds[l.states()])
	}
	out := b.pass("_TfgopherRecurrentGrad", "input_gradient", wantsX, l, x, seeds[:l.states()], in.Mask, in.Kernel, in.Recurrent, kept, ofOutputs).
		Fixed(l.states() + 4)
	grads := slices.Concat(out[l.states():], out[:l.states()])
	for i, operand := range in.List()[1:len(grads)] {
		grads[1+i] = b.shaped(grads[1+i], operand.Shape())
	}
	if wantsX {
		grads[0] = b.reverseIf(x.reversed, b.swapIf(x.swapped, b.shaped(grads[0], x.stored.Shape())))
	}
	return grads
}
