package operations

import (
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/tf"
)

// slice spells a StridedSlice. GetItem takes no computed position, so Take first cuts each axis that has one.
func (p *plain) slice() []*tensor {
	x, steps := p.in[0], p.ints(3)
	in := func(mask string, i int) bool { return p.node.Int(mask+"_mask")>>i&1 == 1 }
	var key []any
	axis := 0
	for i, step := range steps {
		if in("ellipsis", i) {
			key, axis = append(key, Ellipsis()), x.Rank()
			for later := i + 1; later < len(steps); later++ {
				if !in("new_axis", later) {
					axis--
				}
			}
			continue
		} else if in("new_axis", i) {
			key = append(key, nil)
			continue
		}
		single := in("shrink_axis", i)
		start, stop := p.bound(1, i, !single && in("begin", i)), p.bound(2, i, single || in("end", i))
		_, startVaries := start.(*tensor)
		_, stopVaries := stop.(*tensor)
		switch {
		case !startVaries && !stopVaries:
		case step < 0 || x.Rank() < 1:
			p.err = errComputedSetting
		case single:
			x, start = p.one("Take", config.Dict{"axis": axis}, x, p.one("Reshape", config.Dict{"newshape": []any{1}}, start)), 0
		default:
			x, start, stop = p.one("Take", config.Dict{"axis": axis}, x, p.span(start, stop, p.sizeOf(x, axis))), nil, nil
		}
		if axis++; single {
			key = append(key, start)
		} else {
			key = append(key, Span(start, stop, step))
		}
	}
	return p.apply("GetItem", nil, x, key)
}

// bound returns an element of an input: nil if the op ignores it, an int if it is known, and else a tensor.
func (p *plain) bound(input, i int, ignored bool) any {
	if ignored || p.err != nil {
		return nil
	}
	if static(p.in[input]) != nil {
		if known := p.ints(input); i < len(known) {
			return known[i]
		}
	}
	element := p.element(p.in[input], i)
	if symbolic.Is(element) {
		return element
	}
	known, err := tf.Value[int32](element)
	if p.err == nil {
		p.err = err
	}
	return int(known)
}

// span returns the positions between two bounds of a slice, on an axis of some size.
func (p *plain) span(start, stop any, size *tensor) *tensor {
	position := func(bound any, fallback *tensor) *tensor {
		switch known := bound.(type) {
		case nil:
			return fallback
		case int:
			bound = tf.Scalar(int32(known))
		}
		fromStart := p.one("Where", nil, p.one("Less", nil, bound, 0), p.one("Add", nil, bound, size), bound)
		return p.one("Minimum", nil, p.one("Maximum", nil, fromStart, 0), size)
	}
	first := position(start, tf.Scalar[int32](0))
	return p.one("Add", nil, first, p.upTo(p.one("Maximum", nil, p.one("Subtract", nil, position(stop, size), first), 0)))
}
