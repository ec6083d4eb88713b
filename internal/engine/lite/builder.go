package lite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

var types = map[engine.DType]tflite.Type{
	engine.Float32: tflite.Float32, engine.Int32: tflite.Int32, engine.Int64: tflite.Int64, engine.Bool: tflite.Bool, engine.Uint8: tflite.Uint8,
}

// A builder makes the model of one stage.
type builder struct {
	*partition
	model   tflite.Subgraph
	values  map[engine.ID]value
	inputs  []*engine.Tensor // what the model's inputs stand for
	layers  []*layer
	watches []watch

	scope    *engine.Scope // where fixed values are computed, and then freed
	computed map[engine.ID]*engine.Tensor
	shared   map[weightsKey][]byte
	err      error
}

// A value is a tensor of the model, seen in a shape. It is reshaped only when an operator needs that.
type value struct {
	tensor int
	shape  []int
	// layer is what computes the tensor, as long as nothing else sees that and it may so be changed.
	layer *layer
}

// A watch is a tensor whose elements must all be in a domain, for the model's results to be TensorFlow's.
type watch struct {
	tensor int
	domain func(float32) bool
}

func (v value) as(shape []int) value { return value{v.tensor, shape, v.layer} }

// build lowers a stage, and has finish say what its outputs are.
func (p *partition) build(host *engine.Scope, nodes []*engine.Node, finish func(*builder)) (*builder, error) {
	b := &builder{partition: p, values: map[engine.ID]value{}, computed: map[engine.ID]*engine.Tensor{}, shared: map[weightsKey][]byte{}}
	_, err := engine.Tidy(host, func(s *engine.Scope) ([]*engine.Tensor, error) {
		b.scope = s
		for _, n := range nodes {
			results := p.lowered[n].emit(b)
			if err := cmp.Or(b.err, s.Context().Err()); err != nil {
				return nil, fmt.Errorf("lowering %s: %w", n.Op, err)
			}
			for i, v := range results {
				output := n.Outputs[i]
				if p.uses[output.ID()] > 1 {
					v.layer = nil
				}
				b.values[output.ID()] = v.as(output.Shape())
			}
		}
		finish(b)
		return nil, b.err
	})
	return b, err
}

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// value returns an operand, which becomes a constant or an input if the stage does not compute it.
func (b *builder) value(t *engine.Tensor) value {
	v, known := b.values[t.ID()]
	switch {
	case known:
		return v
	case b.areFixed(t):
		v = b.constant(types[t.DType()], t.Shape(), b.bytesOf(b.compute(t), t))
	default:
		v = b.tensor(types[t.DType()], t.Shape())
		b.inputs, b.model.Inputs = append(b.inputs, t), append(b.model.Inputs, v.tensor)
	}
	b.values[t.ID()] = v
	return v
}

// stored gives a scalar one axis, which every kernel takes.
func stored(shape []int) []int {
	if len(shape) == 0 {
		return []int{1}
	}
	return shape
}

func (b *builder) tensor(t tflite.Type, shape []int) value { return b.constant(t, shape, nil) }

func (b *builder) constant(t tflite.Type, shape []int, data []byte) value {
	name := fmt.Sprint("t", len(b.model.Tensors))
	return value{tensor: b.model.AddTensor(tflite.Tensor{Name: name, Type: t, Shape: stored(shape), Data: data}), shape: shape}
}

func (b *builder) ints(values ...int) value {
	return b.constant(tflite.Int32, []int{len(values)}, int32Bytes(values))
}

func (b *builder) floats(shape []int, values ...float32) value {
	return b.constant(tflite.Float32, shape, base.AsBytes(values))
}

func (b *builder) scalar(x float32) value { return b.floats(nil, x) }

func (b *builder) typeOf(v value) tflite.Type { return b.model.Tensors[v.tensor].Type }

// asStored returns the value in the shape that needs no reshaping.
func (b *builder) asStored(v value) value { return v.as(b.model.Tensors[v.tensor].Shape) }

// shaped returns a tensor that has the value's shape.
func (b *builder) shaped(v value) int {
	switch t, shape := b.model.Tensors[v.tensor], stored(v.shape); {
	case slices.Equal(t.Shape, shape):
		return v.tensor
	case t.Data != nil:
		return b.constant(t.Type, shape, t.Data).tensor
	}
	return b.reshape(v.tensor, stored(v.shape))
}

func (b *builder) reshape(tensor int, shape []int) int {
	result := b.model.AddTensor(tflite.Tensor{Name: fmt.Sprint("t", len(b.model.Tensors)), Type: b.model.Tensors[tensor].Type, Shape: shape})
	if len(shape) == 0 {
		b.model.AddOperator(tflite.OpReshape, &tflite.ReshapeOptions{}, []int{tensor}, result)
	} else {
		b.model.AddOperator(tflite.OpReshape, nil, []int{tensor, b.ints(shape...).tensor}, result)
	}
	return result
}

// op adds an operator whose result has the type of its first operand.
func (b *builder) op(code tflite.Builtin, options any, shape []int, operands ...value) value {
	return b.typedOp(code, options, b.typeOf(operands[0]), shape, operands...)
}

func (b *builder) typedOp(code tflite.Builtin, options any, t tflite.Type, shape []int, operands ...value) value {
	inputs, result := xslices.Map(operands, b.shaped), b.tensor(t, shape)
	b.model.AddOperator(code, options, inputs, result.tensor)
	return result
}

// each applies an operator to each element.
func (b *builder) each(code tflite.Builtin, options any, x value) value {
	plain := b.asStored(x)
	return b.op(code, options, plain.shape, plain).as(x.shape)
}

// binary applies an arithmetic operator, with broadcasting.
func (b *builder) binary(code tflite.Builtin, x, y value) value {
	var options any
	switch code {
	case tflite.OpAdd:
		options = &tflite.AddOptions{}
	case tflite.OpSub:
		options = &tflite.SubOptions{}
	case tflite.OpMul:
		options = &tflite.MulOptions{}
	case tflite.OpDiv:
		options = &tflite.DivOptions{}
	}
	return b.op(code, options, broadcast(x.shape, y.shape), x, y)
}

func (b *builder) add(x, y value) value { return b.binary(tflite.OpAdd, x, y) }
func (b *builder) mul(x, y value) value { return b.binary(tflite.OpMul, x, y) }

func broadcast(x, y []int) []int {
	if len(x) < len(y) {
		x, y = y, x
	}
	shape := slices.Clone(x)
	for i, size := range y {
		at := len(x) - len(y) + i
		shape[at] = max(shape[at], size)
	}
	return shape
}

func sizeOf(shape []int) int { return base.CopyDims(shape).Size() }

// watch has each call check a value.
func (b *builder) watch(v value, domain func(float32) bool) value {
	b.watches = append(b.watches, watch{v.tensor, domain})
	return value{tensor: v.tensor, shape: v.shape}
}

// finished returns the model, whose tensors are renumbered so that the layers' weights come first. Their
// numbers are part of XNNPACK's packed weights, which models for other shapes can share only if they are equal.
func (b *builder) finished() *tflite.Model {
	g := &tflite.Subgraph{Name: "main"}
	moved := map[int]int{}
	move := func(tensor int) int {
		if _, seen := moved[tensor]; !seen {
			moved[tensor] = g.AddTensor(b.model.Tensors[tensor])
		}
		return moved[tensor]
	}
	for _, l := range b.layers {
		move(l.weights)
		move(l.bias)
	}
	g.Inputs, g.Outputs = xslices.Map(b.model.Inputs, move), xslices.Map(b.model.Outputs, move)
	for _, op := range b.model.Operators {
		op.Inputs, op.Outputs = xslices.Map(op.Inputs, move), xslices.Map(op.Outputs, move)
		g.Operators = append(g.Operators, op)
	}
	return &tflite.Model{Subgraphs: []*tflite.Subgraph{g}, Description: "tfgopher"}
}
