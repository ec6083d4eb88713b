package traced

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// choose returns the trace that fits a call best, and the tensors to give it.
func choose(traces []savedobjects.Trace, inputs []*tf.Tensor, named map[string]any, training bool) (best savedobjects.Trace, arguments []*tf.Tensor, err error) {
	least := math.MaxInt
	for _, trace := range traces {
		if m := match(trace, inputs, named, training); m.fits && m.doubts < least {
			best, arguments, least = trace, m.tensors(), m.doubts
		}
	}
	if least < math.MaxInt {
		return best, arguments, nil
	}
	var taken []string
	for _, trace := range traces {
		specs, _ := Flatten(xslices.Map(trace.Arguments, func(a savedobjects.Argument) any { return a.Value }))
		taken = append(taken, fmt.Sprint(specs))
	}
	return best, nil, tf.Errorf(tf.InvalidArgument, "the SavedModel has no trace for %v with the arguments %.100q; it has them for %.500s",
		tensorlist.Specs(inputs), slices.Sorted(maps.Keys(named)), strings.Join(slices.Compact(taken), ", "))
}

// A matching pairs the arguments of a call with those of a trace.
type matching struct {
	fits   bool
	doubts int // how far it is from the trace that Python would take
	specs  []tf.Spec
	values []any // a tensor or a constant for each spec
}

// A trace of the wrong mode is taken only for lack of another.
const wrongMode = 1000

func match(trace savedobjects.Trace, inputs []*tf.Tensor, named map[string]any, training bool) matching {
	m, used := matching{fits: true}, 0
	for _, argument := range trace.Arguments {
		specs, _ := Flatten(argument.Value)
		value, given := named[argument.Name]
		switch {
		case argument.Name == "training" && len(specs) == 0:
			if (argument.Value == true) != training {
				m.doubts += wrongMode
			}
		case argument.Name == "training":
			m.add(specs, []any{training})
		case given && len(specs) == 0:
			m.fits = m.fits && sameConstant(value, argument.Value)
		case given:
			list, isList := value.([]*tf.Tensor)
			if !isList {
				m.add(specs, []any{value})
			} else {
				m.add(specs, asValues(list))
			}
		case len(specs) == 0:
			if !sameConstant(argument.Value, argument.Default) {
				m.doubts++
			}
		case len(inputs) > 0:
			count := min(len(specs), len(inputs))
			m.add(specs, asValues(inputs[:count]))
			inputs = inputs[count:]
		default:
			m.add(specs, []any{argument.Default})
		}
		if given {
			used++
		}
	}
	m.fits = m.fits && len(inputs) == 0 && used == len(named)
	return m
}

func asValues(tensors []*tf.Tensor) []any {
	return xslices.Map(tensors, func(t *tf.Tensor) any { return t })
}

func sameConstant(a, b any) bool {
	x, errX := config.DecodeValue[*float64](a)
	y, errY := config.DecodeValue[*float64](b)
	if errX == nil && errY == nil && x != nil && y != nil {
		return *x == *y
	}
	return config.Show(a) == config.Show(b)
}

func (m *matching) add(specs []tf.Spec, values []any) {
	if m.fits = m.fits && len(specs) == len(values); !m.fits {
		return
	}
	m.specs, m.values = append(m.specs, specs...), append(m.values, values...)
	for i, spec := range specs {
		t, isTensor := values[i].(*tf.Tensor)
		switch {
		case values[i] == nil || isTensor && (t == nil || !t.Shape().Compatible(spec.Shape)):
			m.fits = false
		case !isTensor:
		case t.DType() != spec.DType && (!t.DType().IsFloat() || !spec.DType.IsFloat()):
			m.fits = false
		case t.DType() != spec.DType || !covers(spec.Shape, t.Shape()):
			m.doubts++
		}
	}
}

func (m *matching) tensors() (tensors []*tf.Tensor) {
	for i, value := range m.values {
		t, isTensor := value.(*tf.Tensor)
		if !isTensor {
			t = config.DecodeLists(value)
		}
		if t.DType() != m.specs[i].DType {
			t = t.Cast(m.specs[i].DType)
		}
		tensors = append(tensors, t)
	}
	return tensors
}

// covers reports whether every tensor of the shape specific has the shape general.
func covers(general, specific tf.Shape) bool {
	return general == nil || specific != nil && slices.EqualFunc(general, specific, func(a, b int) bool { return a == tf.Unknown || a == b })
}
