package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

func runEagerly(n *Node, s *Scope, count int) ([]*Tensor, error) {
	if n.makesReference() {
		return nil, errors.New("it makes a TensorFlow 1 reference, which exists only in a trace; use a tf.Variable")
	}
	if err := holdAll(n.Inputs); err != nil {
		return nil, err
	}
	defer releaseAll(n.Inputs)
	callees := n.Callees()
	for _, callee := range callees {
		if err := callee.register(); err != nil {
			return nil, err
		}
	}
	// A plain kernel cannot be stopped, so it is not worth watching the context for.
	interruptible := len(callees) > 0 || n.op.def.IsStateful && n.Op != "ReadVariableOp"
	outputs, err := execute(s, s, n.Op, n.Attrs, n.Inputs, count, interruptible)
	if err == nil && s.Taping() && anyDifferentiable(outputs) {
		n.Inputs, n.Outputs, n.lists = borrowAll(n.Inputs), borrowAll(outputs), slices.Clone(n.lists)
		s.record(n, nil)
	}
	return outputs, err
}

// holdAll keeps the values alive through a call that races with Close.
func holdAll(tensors []*Tensor) error {
	for i, t := range tensors {
		if !t.v.retain() {
			releaseAll(tensors[:i])
			return &libtf.StatusError{Code: int(FailedPrecondition), Message: "an operand is closed"}
		}
	}
	return nil
}

func releaseAll(tensors []*Tensor) {
	for _, t := range tensors {
		t.v.release()
	}
}

// execute runs an op or registered function on held inputs, in one crossing of
// cgo. The outputs are joined to resultScope.
func execute(s, resultScope *Scope, name string, attrs []Attr, inputs []*Tensor, count int, interruptible bool) ([]*Tensor, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	ctx, device := s.Context(), s.orPlain().device
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	op, err := rt.takeOp(ctx)
	if err != nil {
		return nil, err
	}
	defer collectIfGrown()
	defer rt.returnOp(op)
	op.Reset(name, device)
	if err := fill(op, attrs, inputs); err != nil {
		return nil, err
	}
	watched, copyLimit := context.Background(), 0
	if interruptible {
		watched = ctx
	}
	if rt.hostOnly && len(rt.devices) == 1 {
		copyLimit = inlineLimit
	}
	results, err := op.Execute(watched, count, copyLimit)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	outputs := make([]*Tensor, len(results))
	for i, result := range results {
		outputs[i] = adopt(result)
		outputs[i].scope = resultScope
		resultScope.orPlain().arena.add(outputs[i])
	}
	return outputs, nil
}

func fill(op *libtf.Op, attrs []Attr, inputs []*Tensor) error {
	var buffer [32]byte
	for _, attr := range attrs {
		if dtype, ok := attr.Value.(DType); ok {
			op.SetType(attr.Name, libtf.DataType(dtype))
			continue
		}
		serialized, err := appendAttr(buffer[:0], attr.Value)
		if err != nil {
			return err
		}
		op.SetAttr(attr.Name, serialized)
	}
	for _, input := range inputs {
		switch v := input.v; {
		case v.symbolic:
			return errors.New("an operand is symbolic, and has no value outside its trace")
		case v.native != nil:
			op.AddHandle(v.native.handle)
		default:
			op.AddData(libtf.DataType(v.dtype), v.shape, v.data)
		}
	}
	return nil
}

func adopt(result libtf.Result) *Tensor {
	dtype := DType(result.DataType)
	if result.Handle == (libtf.Handle{}) {
		return newInline(dtype, result.Dims, result.Data)
	}
	shape := copyDims(result.Dims)
	size := shape.Size() * dtype.Size()
	if dtype == String {
		if host, err := result.Handle.Resolve(); err == nil {
			size = len(host.Data()) + host.StringBytes()
			host.Delete()
		}
	}
	return &Tensor{v: newNative(result.Handle, dtype, shape, size)}
}
