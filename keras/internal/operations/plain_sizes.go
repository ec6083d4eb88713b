package operations

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// withSizes spells the ops that give or take sizes, and returns nil for others. A call of keras.ops takes no
// computed shape. But Bincount gives a vector of a computed length, and broadcasting and Take do the rest.
func (p *plain) withSizes() []*tensor {
	in, output := p.in, (*tensor)(p.node.Outputs[0])
	switch p.node.Op {
	case "Shape":
		if in[0].Rank() < 1 {
			return nil
		}
		return p.apply("Stack", nil, anys(xslices.Map(xslices.Range(0, in[0].Rank()), func(axis int) *tensor { return p.sizeOf(in[0], axis) })))
	case "Size":
		return []*tensor{p.count(in[0])}
	case "Range":
		steps := p.one("Negative", nil, p.one("FloorDivide", nil, p.one("Subtract", nil, in[0], in[1]), in[2]))
		places := p.upTo(p.one("Maximum", nil, p.cast(steps, tf.Int32), 0))
		return p.apply("Add", nil, in[0], p.one("Multiply", nil, p.cast(places, output.DType()), in[2]))
	case "Reshape":
		return p.reshape(in[0], in[1])
	case "Fill":
		return p.spread(in[1], in[0])
	case "BroadcastTo":
		return p.spread(in[0], in[1])
	case "Slice":
		return p.box(in[0], in[1], in[2])
	case "Tile":
		if static(in[1]) != nil {
			return p.apply("Tile", config.Dict{"repeats": p.constant(1)}, in[0])
		} else if in[0].Rank() < 1 {
			return nil
		}
		y := in[:1]
		for axis := range in[0].Rank() {
			if times := p.element(in[1], axis); !isConstant(times, 1) {
				period := p.sizeOf(in[0], axis)
				y = p.apply("Take", config.Dict{"axis": axis}, y[0], p.one("Mod", nil, p.upTo(p.one("Multiply", nil, period, times)), period))
			}
		}
		return y
	}
	return nil
}

// isConstant reports whether a scalar is known to have a value.
func isConstant(t *tensor, value int) bool { return slices.Equal(inferSizes(t), []any{value}) }

// upTo returns the whole numbers from 0 up to a scalar, without that.
func (p *plain) upTo(n *tensor) *tensor {
	if known := static(n); known != nil {
		return tf.Range(0, known, 1).Cast(tf.Int32)
	}
	counts := p.one("Bincount", nil, p.one("Reshape", config.Dict{"newshape": []any{1}}, n)) // n zeros and a one
	ones := p.one("OnesLike", nil, p.one("GetItem", nil, counts, []any{Span(nil, -1, nil)}))
	return p.one("Subtract", nil, p.one("Cumsum", config.Dict{"axis": 0}, ones), 1)
}

// along returns upTo as one axis of a tensor of some rank.
func (p *plain) along(n *tensor, axis, rank int) *tensor {
	shape := slices.Repeat([]any{1}, rank)
	shape[axis] = -1
	return p.one("Reshape", config.Dict{"newshape": shape}, p.upTo(n))
}

// withKnownSizes tells Keras those sizes of a shape that it would not infer for x, since later layers may need them.
func (p *plain) withKnownSizes(x *tensor, shape tf.Shape) *tensor {
	for axis, size := range shape {
		if size != tf.Unknown && x.Rank() == len(shape) && x.Shape()[axis] == tf.Unknown {
			x = p.one("Take", config.Dict{"axis": axis}, x, tf.Range(0, size, 1))
		}
	}
	return x
}

// count returns the number of elements as a scalar.
func (p *plain) count(x *tensor) *tensor {
	return p.one("Sum", nil, p.one("OnesLike", config.Dict{"dtype": "int32"}, x))
}

// reshape gathers each element from its place, if more than one of the sizes is computed.
func (p *plain) reshape(x, sizes *tensor) []*tensor {
	shape := (*tensor)(p.node.Outputs[0]).Shape()
	switch first := slices.Index(shape, tf.Unknown); {
	case static(sizes) != nil || shape == nil:
		return p.apply("Reshape", config.Dict{"newshape": p.constant(1)}, x)
	case !slices.Contains(shape[first+1:], tf.Unknown):
		return p.apply("Reshape", config.Dict{"newshape": anys(shape)}, x)
	}
	// A size of -1 is what the others leave.
	rest := p.one("FloorDivide", nil, p.count(x), p.one("Maximum", nil, p.one("Absolute", nil, p.one("Prod", nil, p.cast(sizes, tf.Int32))), 1))
	places := tf.Scalar[int32](0)
	for axis, size := range shape {
		length := tf.Scalar(int32(size))
		if size == tf.Unknown {
			length = p.element(sizes, axis)
			length = p.one("Where", nil, p.one("Less", nil, length, 0), rest, length)
		}
		places = p.one("Add", nil, p.one("Multiply", nil, places, length), p.along(length, axis, len(shape)))
	}
	return p.apply("Take", config.Dict{"axis": 0}, p.one("Ravel", nil, x), places)
}

// sizeOf returns the size of an axis as a scalar.
func (p *plain) sizeOf(x *tensor, axis int) *tensor {
	if size := x.Shape().Dim(axis); size != tf.Unknown {
		return tf.Scalar(int32(size))
	}
	if p.err != nil {
		return tf.Failed(p.err)
	}
	zeros := p.one("ZerosLike", config.Dict{"dtype": "int32"}, x)
	if others := slices.Delete(xslices.Range(0, x.Rank()), axis, axis+1); len(others) > 0 {
		zeros = p.one("Sum", config.Dict{"axis": anys(others)}, zeros)
	}
	return p.one("Sum", nil, p.one("OnesLike", nil, zeros))
}

// element returns one of a vector of sizes, as a constant if it is known.
func (p *plain) element(sizes *tensor, i int) *tensor {
	element := p.cast(p.one("GetItem", nil, sizes, i), tf.Int32)
	if known := static(element); known != nil {
		return known
	}
	return element
}

// box cuts x from a corner to some sizes, where -1 takes the rest.
func (p *plain) box(x, corner, sizes *tensor) []*tensor {
	if x.Rank() < 1 {
		return nil
	}
	var key []any
	for axis := 0; axis < x.Rank() && p.err == nil; axis++ {
		start, size := p.element(corner, axis), p.element(sizes, axis)
		known := &plain{in: []*tensor{start, size}}
		if from, length := known.ints(0), known.ints(1); known.err != nil {
			size = p.one("Where", nil, p.one("Less", nil, size, 0), p.one("Subtract", nil, p.sizeOf(x, axis), start), size)
			x = p.one("Take", config.Dict{"axis": axis}, x, p.one("Add", nil, start, p.upTo(size)))
			key = append(key, Span(nil, nil, nil))
		} else if length[0] < 0 {
			key = append(key, Span(from[0], nil, nil))
		} else {
			key = append(key, Span(from[0], from[0]+length[0], nil))
		}
	}
	return p.apply("GetItem", nil, x, key)
}

// spread broadcasts x to a vector of sizes.
func (p *plain) spread(x, sizes *tensor) []*tensor {
	shape := (*tensor)(p.node.Outputs[0]).Shape()
	if shape == nil {
		return nil
	}
	everywhere := tf.Scalar(true)
	for axis, size := range shape {
		length := tf.Scalar(int32(size))
		if size == tf.Unknown {
			length = p.element(sizes, axis)
		}
		if line := p.one("GreaterEqual", nil, p.along(length, axis, len(shape)), 0); axis == 0 {
			everywhere = line
		} else {
			everywhere = p.one("LogicalAnd", nil, everywhere, line)
		}
	}
	return p.apply("Where", nil, everywhere, x, x)
}
