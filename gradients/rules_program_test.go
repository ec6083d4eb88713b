package gradients

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// program is a raw op on operands, which Go and Python both run. An operand is a
// tensor, an int or []int (as int32), a list of operands, or another program.
type program struct {
	op       string
	operands []any
	attrs    map[string]any
	outputs  []int // nil means all

	noDifferences, noPython, noSecondOrder bool
}

// list is the value of a list input.
type list []any

// fixed is a floating-point operand that is not differentiated.
type fixed struct{ *tf.Tensor }

func raw(op string, operands ...any) program { return program{op: op, operands: operands} }

// with sets attributes, given as pairs of name and value.
func (p program) with(pairs ...any) program {
	attrs := map[string]any{}
	maps.Copy(attrs, p.attrs)
	for pair := range slices.Chunk(pairs, 2) {
		attrs[pair[0].(string)] = pair[1]
	}
	p.attrs = attrs
	return p
}

func (p program) output(indices ...int) program { p.outputs = indices; return p }

// byConvention is for kinks, ties and gradients that are no true derivative.
// Only Python can say what is right there.
func (p program) byConvention() program { p.noDifferences = true; return p }

// beyondPython is for where Python has no rule or a wrong one. Only finite
// differences can say what is right there.
func (p program) beyondPython() program { p.noPython = true; return p }

// firstOrder is for where the gradient's own ops have no sound gradient.
func (p program) firstOrder() program { p.noSecondOrder = true; return p }

// node is a program whose tensors were replaced by their numbers.
type node = map[string]any

// flattened holds a program's tensors, and the numbers of those to differentiate.
type flattened struct {
	root    node
	leaves  tensors
	sources []int
	ops     []string
}

func flatten(p program) *flattened {
	f := &flattened{}
	f.root = f.add(p)
	return f
}

func (f *flattened) add(operand any) node {
	switch v := operand.(type) {
	case program:
		f.ops = append(f.ops, v.op)
		return node{"op": v.op, "operands": f.addAll(v.operands), "attrs": v.attrs, "outputs": v.outputs}
	case list:
		return node{"list": f.addAll(v)}
	case fixed:
		f.leaves = append(f.leaves, v.Tensor)
		return node{"leaf": len(f.leaves) - 1}
	case *tf.Tensor:
		if i := slices.Index(f.leaves, v); i >= 0 {
			return node{"leaf": i}
		}
		if isContinuous(v) {
			f.sources = append(f.sources, len(f.leaves))
		}
		return f.add(fixed{v})
	}
	return f.add(tf.Constant(operand, tf.Int32))
}

func (f *flattened) addAll(operands []any) []node {
	nodes := []node{}
	for _, operand := range operands {
		nodes = append(nodes, f.add(operand))
	}
	return nodes
}

func isContinuous(t *tf.Tensor) bool { return t.DType().IsFloat() || t.DType().IsComplex() }

var errForward = errors.New("the forward pass failed")

func evaluate(s *tf.Scope, n node, leaves tensors) tensors {
	if i, ok := n["leaf"].(int); ok {
		return tensors{leaves[i]}
	}
	call := engine.Call{Op: n["op"].(string), Scope: (*engine.Scope)(s)}
	for _, operand := range n["operands"].([]node) {
		items, isList := operand["list"].([]node)
		if isList {
			call.Lists = append(call.Lists, len(items))
		} else {
			items = []node{operand}
		}
		for _, item := range items {
			call.Inputs = append(call.Inputs, (*engine.Tensor)(evaluate(s, item, leaves)[0]))
		}
	}
	for name, value := range n["attrs"].(map[string]any) {
		call.Attrs = append(call.Attrs, engine.Attr{Name: name, Value: engineAttr(value)})
	}
	results, err := call.Run()
	if err != nil {
		return tensors{tf.Failed(fmt.Errorf("%w: %w", errForward, err))}
	}
	all := bridge.Wrap(results)
	if picked := n["outputs"].([]int); picked != nil {
		return pick(all, picked)
	}
	return all
}

func engineAttr(value any) any {
	switch v := value.(type) {
	case float64:
		return float32(v)
	case tf.DType:
		return engine.DType(v)
	case []tf.DType:
		return xslices.Recast[engine.DType](v)
	case tf.Shape:
		return engine.Shape(v)
	case []tf.Shape:
		return []engine.Shape{engine.Shape(v[0])}
	}
	return value
}

func pick(all tensors, indices []int) tensors {
	picked := make(tensors, len(indices))
	for n, i := range indices {
		picked[n] = all[i]
	}
	return picked
}

// draws makes the operands of a table of cases, each from a seed of its own.
type draws struct{ seed int64 }

func (d *draws) within(low, high float64, dims ...int) *tf.Tensor {
	d.seed++
	return reference.Uniform(d.seed, tf.Float64, low, high, dims...)
}

func (d *draws) real(dims ...int) *tf.Tensor     { return d.within(-1, 1, dims...) }
func (d *draws) positive(dims ...int) *tf.Tensor { return d.within(0.5, 2, dims...) }
func (d *draws) single(dims ...int) *tf.Tensor   { return d.real(dims...).Cast(tf.Float32) }

func (d *draws) complex(dims ...int) *tf.Tensor {
	return d.real(dims...).Cast(tf.Complex128).Add(timesI(d.real(dims...), tf.Complex128))
}

// of draws real or complex values.
func (d *draws) of(dtype tf.DType, dims ...int) *tf.Tensor {
	if dtype.IsComplex() {
		return d.complex(dims...).Cast(dtype)
	}
	return d.real(dims...).Cast(dtype)
}

// dominant draws square matrices that are far from singular.
func (d *draws) dominant(dtype tf.DType, dims ...int) *tf.Tensor {
	x := d.of(dtype, dims...)
	return x.Add(identityLike(x).Mul(4))
}

func reals(values ...float64) *tf.Tensor { return tf.FromSlice(values) }

func longs(values ...int64) *tf.Tensor { return tf.FromSlice(values) }
