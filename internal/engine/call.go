package engine

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/guards"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Call is one op. Running it is the library's single dispatch point.
type Call struct {
	Op      string
	Scope   *Scope
	Inputs  []*Tensor // flat
	Lists   []int     // the length of each input that is a list
	Attrs   []Attr
	Payload any // see [Node]

	stack base.CallStack
}

// Run runs the op or adds it to a trace, and tells the scope's tapes.
func (c Call) Run() ([]*Tensor, error) {
	_, outputs, err := c.dispatch()
	return outputs, err
}

func (c *Call) dispatch() (*Node, []*Tensor, error) {
	for i, input := range c.Inputs {
		if input == nil {
			return nil, nil, opError(&Node{Op: c.Op, Inputs: c.Inputs, stack: c.stack}, fmt.Errorf("operand %d is nil", i))
		}
		if err := input.Err(); err != nil {
			return nil, nil, err
		}
	}
	s := ScopeOf(c.Scope, c.Inputs)
	if s != nil && s.err != nil {
		return nil, nil, s.err
	}
	n := &Node{Op: c.Op, Inputs: c.Inputs, Payload: c.Payload, lists: c.Lists, device: s.orPlain().device, stack: c.stack}
	count, err := n.prepare(c.Attrs)
	if err != nil {
		return nil, nil, opError(n, err)
	}
	if interpret := interpreterFor(n, s); interpret != nil {
		outputs, err := interpret(n, s)
		return n, outputs, err
	}
	var outputs []*Tensor
	switch {
	case AnyFree(n.Inputs):
		outputs, err = addFree(n, s)
	case s.Tracing():
		outputs, err = s.trace.add(n, s)
	default:
		outputs, err = runTimed(n, s, count)
	}
	if err != nil {
		return nil, nil, opError(n, err)
	}
	return n, outputs, nil
}

func (n *Node) prepare(attrs []Attr) (outputs int, err error) {
	if n.op, err = lookupOp(n.Op); err != nil {
		return 0, err
	}
	if outputs, err = n.complete(attrs); err != nil {
		return 0, err
	}
	if guard := guards.Of(n.Op); guard != nil {
		err = guard(guards.Call{Attrs: n, Def: n.op.def, Inputs: xslices.Map(n.Inputs, func(t *Tensor) guards.Operand { return t })})
	}
	return outputs, err
}

func opError(n *Node, err error) error { return base.OpError(n.Op, Specs(n.Inputs), n.stack, err) }

// One runs an op with one output, which carries any error.
func (c Call) One() *Tensor { return c.Fixed(1)[0] }

// Fixed runs an op with count outputs, each of which carries any error.
func (c Call) Fixed(count int) []*Tensor {
	outputs, err := c.Run()
	if err == nil && len(outputs) != count {
		err = base.Errorf(base.Internal, "%s has %d outputs in this version of TensorFlow, not %d", c.Op, len(outputs), count)
	}
	if err != nil {
		return FailedAll(err, count)
	}
	return outputs
}

// FailedAll returns count tensors that carry err.
func FailedAll(err error, count int) []*Tensor {
	return xslices.Map(make([]*Tensor, count), func(*Tensor) *Tensor { return Failed(err) })
}

// Groups runs an op with count output arguments, and returns the tensors of each.
// After an error, each list has the length that the call's attributes give it, or 1.
func (c Call) Groups(count int) [][]*Tensor {
	n, outputs, err := c.dispatch()
	groups := make([][]*Tensor, count)
	for i := range groups {
		if err != nil {
			groups[i] = FailedAll(err, c.failedLength(i))
			continue
		}
		length := n.argLength(n.op.def.OutputArg[i])
		groups[i], outputs = outputs[:length:length], outputs[length:]
	}
	return groups
}

func (c Call) failedLength(arg int) int {
	op, err := lookupOp(c.Op)
	if err != nil {
		return 1
	}
	n := Node{op: op, Attrs: c.Attrs}
	length := n.argLength(op.def.OutputArg[arg])
	if length == 0 && len(c.Lists) == 1 {
		length = c.Lists[0]
	}
	if length < 1 || length > MaxListLength {
		return 1
	}
	return length
}

// Effect runs an op for its effect. In a trace, its failure also fails the trace.
func (c Call) Effect() error {
	outputs, err := c.Run()
	CloseAll(outputs)
	if s := ScopeOf(c.Scope, c.Inputs); err != nil && s.Tracing() {
		s.trace.fail(err)
	}
	return err
}

// Apply runs an op that has no list among its inputs and one output.
func Apply(s *Scope, op string, inputs []*Tensor, attrs ...Attr) *Tensor {
	return Call{Op: op, Scope: s, Inputs: inputs, Attrs: attrs}.One()
}
