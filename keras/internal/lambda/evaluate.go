package lambda

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/pycode"
	"github.com/tfgopher/tfgopher/tf"
)

// A value is nil, a bool, int, float64 or string, a *tf.Tensor, a []any for a list or
// a tuple, a config.Dict for a slice, an ellipsis or a ragged tensor, or one of these.
type (
	// A dotted name stands for a module or for something in one.
	dotted string
	// An array is one of NumPy, or what a file has for either that or a list.
	array struct {
		items     []any
		mayBeList bool
	}
	dictionary map[string]any
	// A method is an attribute that has yet to be called.
	method func(args []any, kwargs config.Dict) (any, error)
	// An unusable value says what it is.
	unusable string
)

// maxItems bounds how many items of lists one evaluation may handle. Since each item
// of a list with a tensor in it may cost an op, such an item counts as itemsPerOp.
const (
	maxItems   = 1 << 22
	itemsPerOp = 1 << 8
)

// An evaluation gives the nodes of an expression their values. Tensors go to the functions of package operations.
type evaluation struct {
	dialect
	call      func(f *operations.Function, args []any, kwargs config.Dict) (any, error)
	variables map[string]any
	values    map[*pycode.Expr]any
	items     int
}

// evaluate calls f with positional arguments, and with those of the named ones that it has a parameter for.
func (e *evaluation) evaluate(f *stored, args []any, named map[string]any) (any, error) {
	if len(args) > f.Positional && !f.Variadic {
		return nil, fmt.Errorf("it takes %d arguments, and is given %d", f.Positional, len(args))
	}
	e.variables, e.values = maps.Clone(f.values), map[*pycode.Expr]any{}
	for i, name := range f.Parameters {
		if i < min(len(args), f.Positional) {
			e.variables[name] = args[i]
		} else if value, given := named[name]; given {
			e.variables[name] = value
		}
	}
	for _, local := range f.Locals {
		if _, err := e.value(local.Value); err != nil {
			return nil, err
		}
	}
	result, err := e.value(f.Result)
	if err != nil {
		return nil, err
	}
	return e.argument(result)
}

// located is an error that already says in which part of the expression it lies.
type located struct{ error }

func (l located) Unwrap() error { return l.error }

func (e *evaluation) value(x *pycode.Expr) (value any, err error) {
	value, done := e.values[x]
	if done {
		return value, nil
	}
	if value, err = e.compute(x); err == nil {
		err = e.charge(value)
	}
	if err != nil && !errors.As(err, new(located)) {
		err = located{fmt.Errorf("in %.200s: %w", x, err)}
	}
	e.values[x] = value
	return value, err
}

// charge counts the items in a value, since a few steps that each double a list would take all memory.
func (e *evaluation) charge(value any) error {
	items, _ := itemsOf(value)
	if bounds, ok := value.(config.Dict); ok {
		items = slices.Collect(maps.Values(bounds))
	}
	if e.items += len(items); slices.ContainsFunc(items, isTensor) {
		e.items += len(items) * (itemsPerOp - 1)
	}
	if e.items > maxItems {
		return fmt.Errorf("its lists are past the limit of %d items", maxItems)
	}
	for _, item := range items {
		if err := e.charge(item); err != nil {
			return err
		}
	}
	return nil
}

func itemsOf(value any) ([]any, bool) {
	if a, ok := value.(array); ok {
		return a.items, true
	}
	items, ok := value.([]any)
	return items, ok
}

// operands returns the values of a node's operands, with the items of those that are spread.
func (e *evaluation) operands(x *pycode.Expr) (values []any, err error) {
	for _, operand := range x.Operands {
		value, err := e.value(operand)
		if err == nil {
			err = e.charge(value)
		}
		if err != nil {
			return nil, err
		}
		if operand.Kind == pycode.Spread {
			values = append(values, value.([]any)...)
		} else {
			values = append(values, value)
		}
	}
	return values, nil
}

func (e *evaluation) compute(x *pycode.Expr) (any, error) {
	operands, err := e.operands(x)
	if err != nil {
		return nil, err
	}
	switch x.Kind {
	case pycode.Constant:
		return config.MapLeaves(x.Value, func(pycode.Ellipsis) any { return operations.Ellipsis() }), nil
	case pycode.Variable:
		value, known := e.variables[x.Name]
		if what, bad := value.(unusable); bad {
			return nil, fmt.Errorf("it is %s", what)
		} else if !known {
			return nil, errors.New("the file has no value for it")
		}
		return value, nil
	case pycode.Global:
		return e.global(x.Name)
	case pycode.Import:
		return e.imported(x.Name)
	case pycode.Attribute:
		return e.attribute(operands[0], x.Name)
	case pycode.Call:
		positional, kwargs := len(operands)-len(x.Keywords), config.Dict{}
		if positional < 1 {
			return nil, errors.New("it has too few arguments for its keywords")
		}
		for i, keyword := range x.Keywords {
			kwargs[keyword] = operands[positional+i]
		}
		return e.apply(operands[0], operands[1:positional], kwargs)
	case pycode.Operator:
		return e.operate(x.Name, operands)
	case pycode.Index:
		return e.index(operands[0], operands[1])
	case pycode.Slice:
		operands = append(operands, nil)
		return operations.Span(operands[0], operands[1], operands[2]), nil
	case pycode.Spread:
		return e.sequence(operands[0])
	case pycode.Unpack:
		items, err := e.sequence(operands[0])
		if err == nil && len(items) != x.Value {
			err = fmt.Errorf("it has %d items, for %d variables", len(items), x.Value)
		}
		return items, err
	}
	return append([]any{}, operands...), nil
}

// maxUnpacked is the length of the longest tensor that may be taken apart, as a shape is.
const maxUnpacked = 32

// sequence returns the items of a list, or of a tensor along its first axis.
func (e *evaluation) sequence(value any) ([]any, error) {
	if t, ok := value.(*tf.Tensor); ok && t.Rank() > 0 && t.Shape()[0] >= 0 && t.Shape()[0] <= maxUnpacked {
		return xslices.TryMap(xslices.Range(0, t.Shape()[0]), func(i int) (any, error) { return e.index(t, i) })
	}
	items, ok := itemsOf(value)
	if !ok {
		return nil, fmt.Errorf("want a list, got %s", describe(value))
	}
	return items, nil
}

// argument converts a value into one that package operations takes.
func (e *evaluation) argument(value any) (converted any, err error) {
	converted = config.MapTree(value, func(value any) (any, bool) {
		switch value := value.(type) {
		case array:
			items, itemErr := e.argument(value.items)
			err = errors.Join(err, itemErr)
			return items, true
		case dotted:
			if dtype, ok := dtypeNamed(value); ok {
				return dtype, true
			}
		case dictionary, method, unusable:
		default:
			return nil, false
		}
		if err == nil {
			err = fmt.Errorf("want tensors and plain values, got %s", describe(value))
		}
		return nil, true
	})
	return converted, err
}

// function calls one that package operations has.
func (e *evaluation) function(name string, args []any, kwargs config.Dict) (any, error) {
	f := operations.Find(name)
	if f == nil {
		return nil, tf.Errorf(tf.Unimplemented, "%.100s is not a function that is implemented", name)
	}
	both, err := e.argument([]any{args, kwargs})
	if err != nil {
		return nil, err
	}
	return e.call(f, both.([]any)[0].([]any), both.([]any)[1].(config.Dict))
}

func (e *evaluation) index(value, key any) (any, error) {
	if _, ok := value.(*tf.Tensor); ok {
		if a, ok := key.(array); ok && !a.mayBeList {
			return nil, errors.New("an array as an index is not implemented")
		}
		return e.function("tf.__operators__.getitem", []any{value, key}, nil)
	}
	if dict, ok := value.(dictionary); ok {
		name, _ := key.(string)
		if item, has := dict[name]; has {
			return item, nil
		}
	}
	items, _ := itemsOf(value)
	if i, ok := key.(int); ok && i >= -len(items) && i < len(items) {
		return items[(i+len(items))%len(items)], nil
	}
	if span, _ := key.(config.Dict); span["class_name"] == "__slice__" && items != nil {
		part, err := sliceOf(items, config.Object(span, "config"))
		if a, ok := value.(array); ok {
			return array{part, a.mayBeList}, err
		}
		return part, err
	}
	return nil, fmt.Errorf("%s has no such item", describe(value))
}

func sliceOf(items []any, span config.Dict) ([]any, error) {
	var bounds struct {
		Start *int `keras:"start"`
		Stop  *int `keras:"stop"`
		Step  *int `keras:"step"`
	}
	if err := config.Decode(span, &bounds); err != nil {
		return nil, err
	}
	step, first, last := 1, 0, len(items)
	if bounds.Step != nil {
		step = min(max(*bounds.Step, -maxItems), maxItems)
	}
	if step == 0 {
		return nil, errors.New("the step of a slice is zero")
	} else if step < 0 {
		first, last = len(items)-1, -1
	}
	place := func(bound *int, fallback int) int {
		if bound == nil {
			return fallback
		} else if *bound < 0 {
			return max(*bound+len(items), min(first, last))
		}
		return min(*bound, max(first, last))
	}
	part := []any{}
	for i, stop := place(bounds.Start, first), place(bounds.Stop, last); (stop-i)*step > 0; i += step {
		part = append(part, items[i])
	}
	return part, nil
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "None"
	case *tf.Tensor:
		return "a tensor of shape " + value.Shape().String()
	case []any, array:
		return "a list"
	case dictionary:
		return "a dict"
	case config.Dict:
		return fmt.Sprint("a ", strings.Trim(config.Text(value, "class_name"), "_"))
	case method:
		return "a method"
	case unusable:
		return string(value)
	}
	return fmt.Sprintf("%.100q", fmt.Sprint(value))
}
