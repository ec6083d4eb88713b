package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A NativeCall is a way to run an op or registered function in one crossing of cgo.
type NativeCall struct {
	Name          string
	Attrs         []Attr
	Leading       []*Tensor // inputs that go before the caller's
	Interruptible bool
	libtf.ExecuteOptions
}

// ContextFor returns where a call runs. A table exists only in the context that made it. A
// variable works in any, except under XLA, so it decides only for a caller that is no tenant.
func ContextFor(s *Scope, inputs []*Tensor) (*runtime.Context, error) {
	all, err := runtime.Contexts()
	if err != nil {
		return nil, err
	}
	if len(all) == 1 {
		return all[0], nil
	}
	var ofVariable *runtime.Context
	for _, input := range inputs {
		if v := input.v; v.native != nil && v.native.owner != nil {
			if v.variable == nil {
				return v.native.owner, nil
			}
			ofVariable = cmp.Or(ofVariable, v.native.owner)
		}
	}
	return cmp.Or(runtime.TenantOf(s.Context()).Context(), ofVariable, all[0]), nil
}

// Execute runs the call on held inputs. The outputs are joined to resultScope.
func (call *NativeCall) Execute(in *runtime.Context, s, resultScope *Scope, inputs []*Tensor) (outputs []*Tensor, err error) {
	ctx := s.Context()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	watched, options := context.Background(), call.ExecuteOptions
	if call.Interruptible {
		watched = ctx
	}
	if runtime.HasOneDevice() {
		options.CopyLimit = InlineLimit
	}
	defer collectIfGrown()
	err = in.Run(ctx, func(op *libtf.Op) error {
		op.Reset(call.Name, s.orPlain().device)
		if err := cmp.Or(setAttrs(op, call.Attrs), addInputs(op, call.Leading), addInputs(op, inputs)); err != nil {
			return err
		}
		results, err := op.Execute(watched, options)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		outputs = xslices.Map(results, adopt)
		return nil
	})
	for _, output := range outputs {
		if output.scope = resultScope; output.v.dtype == Resource {
			output.v.native.owner = in
		}
		resultScope.orPlain().arena.add(output)
	}
	return outputs, err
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

// SerializeAttrs prepares the attributes of a call that is made many times.
func SerializeAttrs(attrs ...Attr) ([]Attr, error) {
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
	shape := base.CopyDims(result.Dims)
	size := shape.Size() * dtype.Size()
	if dtype == String {
		if host, err := result.Handle.Resolve(); err == nil {
			size = len(host.Data()) + host.StringBytes()
			host.Delete()
		}
	}
	return &Tensor{v: newNative(result.Handle, dtype, shape, size)}
}
