package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func runEagerly(n *Node, s *Scope, count int) ([]*Tensor, error) {
	if n.makesReference() {
		return nil, errors.New("it makes a TensorFlow 1 reference, which exists only in a trace; use a tf.Variable")
	}
	if err := holdAll(n.Inputs); err != nil {
		return nil, err
	}
	defer releaseAll(n.Inputs)
	rt, err := start()
	if err != nil {
		return nil, err
	}
	in, callees := rt.contextFor(s, n.Inputs), n.Callees()
	for _, callee := range callees {
		if err := callee.register(in); err != nil {
			return nil, err
		}
	}
	// A plain kernel cannot be stopped, so it is not worth watching the context for.
	interruptible := len(callees) > 0 || n.op.def.IsStateful && n.Op != "ReadVariableOp"
	call := nativeCall{name: n.Op, attrs: n.Attrs, interruptible: interruptible, ExecuteOptions: libtf.ExecuteOptions{Outputs: count}}
	// Preparing is a good part of a small op's cost. A prepared call may hold on to its operands, so none may be large.
	call.Repeated = !interruptible && len(n.Inputs) > 0 && !slices.ContainsFunc(n.Inputs, func(t *Tensor) bool { return t.v.native != nil })
	var outputs []*Tensor
	if n.slidesOverNothing() {
		outputs, err = n.zeroResult(s)
	} else {
		outputs, err = call.execute(in, s, s, n.Inputs)
		noteCall(n.Inputs, outputs, n.ChangesState())
	}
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

// A nativeCall is a way to run an op or registered function in one crossing of cgo.
type nativeCall struct {
	name          string
	attrs         []Attr
	leading       []*Tensor // inputs that go before the caller's
	interruptible bool
	libtf.ExecuteOptions
}

// execute runs the call on held inputs. The outputs are joined to resultScope.
func (call *nativeCall) execute(in *eagerContext, s, resultScope *Scope, inputs []*Tensor) ([]*Tensor, error) {
	rt := global.started.Load()
	ctx, device := s.Context(), s.orPlain().device
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	share := rt.tenantOf(ctx).share
	if err := rt.slots.acquire(ctx, share); err != nil {
		return nil, err
	}
	defer collectIfGrown()
	defer rt.slots.release(share)
	op := in.takeOp()
	defer in.returnOp(op)
	op.Reset(call.name, device)
	if err := cmp.Or(setAttrs(op, call.attrs), addInputs(op, call.leading), addInputs(op, inputs)); err != nil {
		return nil, err
	}
	watched, options := context.Background(), call.ExecuteOptions
	if call.interruptible {
		watched = ctx
	}
	if rt.hostOnly && len(rt.devices) == 1 {
		options.CopyLimit = inlineLimit
	}
	results, err := op.Execute(watched, options)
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
		if v := outputs[i].v; v.dtype == Resource {
			v.native.owner = in
		}
		resultScope.orPlain().arena.add(outputs[i])
	}
	return outputs, nil
}

// A serializedAttr is an AttrValue that is prepared once for many calls.
type serializedAttr []byte

func setAttrs(op *libtf.Op, attrs []Attr) error {
	var buffer [32]byte
	for _, attr := range attrs {
		switch value := attr.Value.(type) {
		case DType:
			op.SetType(attr.Name, libtf.DataType(value))
		case serializedAttr:
			op.SetAttr(attr.Name, value)
		default:
			serialized, err := appendAttr(buffer[:0], value)
			if err != nil {
				return err
			}
			op.SetAttr(attr.Name, serialized)
		}
	}
	return nil
}

func serializeAttrs(attrs ...Attr) ([]Attr, error) {
	return xslices.TryMap(attrs, func(attr Attr) (Attr, error) {
		serialized, err := appendAttr(nil, attr.Value)
		return Attr{attr.Name, serializedAttr(serialized)}, err
	})
}

func addInputs(op *libtf.Op, inputs []*Tensor) error {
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
