package lambda

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// An operator is a function of tensors, and one of plain numbers.
type operator struct {
	ofTensors string
	ofNumbers func(x, y float64) float64
}

var operators = map[string]operator{
	"+":  {"tf.add", func(x, y float64) float64 { return x + y }},
	"-":  {"tf.subtract", func(x, y float64) float64 { return x - y }},
	"*":  {"tf.multiply", func(x, y float64) float64 { return x * y }},
	"/":  {"tf.truediv", func(x, y float64) float64 { return x / y }},
	"//": {"tf.floordiv", func(x, y float64) float64 { return math.Round((x - floorMod(x, y)) / y) }},
	"%":  {"tf.floormod", floorMod},
	"**": {"tf.pow", math.Pow},
	"@":  {"tf.matmul", nil},
	"&":  {"tf.logical_and", nil}, "|": {"tf.logical_or", nil}, "^": {"tf.logical_xor", nil},
	"<": {"tf.less", nil}, "<=": {"tf.less_equal", nil}, ">": {"tf.greater", nil}, ">=": {"tf.greater_equal", nil},
	"==": {"tf.equal", nil}, "!=": {"tf.not_equal", nil},
	"min": {"", math.Min}, "max": {"", math.Max},
}

func floorMod(x, y float64) float64 {
	if rest := math.Mod(x, y); rest == 0 || rest < 0 == (y < 0) {
		return rest
	}
	return math.Mod(x, y) + y
}

// maxExact is where float64, in which plain numbers are computed, stops holding every whole number.
const maxExact = 1 << 53

func number(value any) (float64, bool) {
	if n, ok := value.(int); ok {
		return float64(n), max(n, -n) < maxExact
	}
	x, ok := value.(float64)
	return x, ok
}

func whole(x float64) (any, error) {
	if !(math.Abs(x) < maxExact) {
		return nil, fmt.Errorf("%g is too large for a whole number", x)
	}
	return int(x), nil
}

func isTensor(value any) bool {
	_, is := value.(*tf.Tensor)
	return is
}

func isOfTruths(value any) bool {
	t, ok := value.(*tf.Tensor)
	return ok && t.DType() == tf.Bool
}

func (e *evaluation) operate(name string, operands []any) (any, error) {
	x := operands[0]
	if len(operands) == 1 {
		switch _, isList := x.([]any); {
		case name == "~" && isOfTruths(x):
			return e.function("tf.logical_not", operands, nil)
		case name == "-" && isTensor(x):
			return e.function("tf.negative", operands, nil)
		case name == "~" || isList:
			return nil, fmt.Errorf("%s is not implemented for %s", name, describe(x))
		}
		if a, ok := x.(array); ok {
			x = array{items: a.items} // a list has no sign
		}
		return e.operate("*", []any{x, map[string]int{"+": 1, "-": -1}[name]})
	}
	y := operands[1]
	if _, known := operators[name]; !known {
		if _, isList := itemsOf(x); isList {
			return nil, errors.New("it changes a list in place")
		}
		name = strings.TrimSuffix(name, "=")
	}
	switch op := operators[name]; {
	case !isTensor(x) && !isTensor(y):
		return e.operateOnPlain(name, x, y)
	case (name == "==" || name == "!=") && e.mayBeV1:
		return nil, errors.New("TensorFlow 1 does not compare the elements there, and the file does not say which version wrote it")
	case op.ofTensors != "" && (!strings.Contains("&|^", name) || isOfTruths(x) || isOfTruths(y)):
		return e.function(op.ofTensors, operands, nil)
	}
	return nil, fmt.Errorf("%s is not implemented for %s and %s", name, describe(x), describe(y))
}

func (e *evaluation) operateOnPlain(name string, x, y any) (any, error) {
	a, xIsNumber := number(x)
	b, yIsNumber := number(y)
	_, xIsWhole := x.(int)
	count, yIsWhole := y.(int)
	xList, xIsList := x.([]any)
	yList, yIsList := y.([]any)
	xArray, xIsArray := x.(array)
	yArray, yIsArray := y.(array)
	switch f := operators[name].ofNumbers; {
	case f == nil:
	case xIsNumber && yIsNumber && b == 0 && strings.Contains("// %", name):
		return nil, errors.New("it divides by zero")
	case xIsWhole && yIsWhole && xIsNumber && yIsNumber && name != "/" && (name != "**" || b >= 0):
		return whole(f(a, b))
	case xIsNumber && yIsNumber:
		return f(a, b), nil
	case xIsList && yIsList && name == "+":
		return slices.Concat(xList, yList), nil
	case xIsList && yIsWhole && name == "*" && count <= maxItems/max(len(xList), 1):
		return slices.Repeat(xList, max(count, 0)), nil
	case xIsWhole && yIsList && name == "*":
		return e.operateOnPlain(name, y, x)
	case name == "*" && (xArray.mayBeList && yIsWhole || yArray.mayBeList && xIsWhole):
		return nil, errors.New("the file does not say whether that is a list, which would be repeated, or an array")
	case xIsArray && yIsNumber:
		return e.each(xArray, func(item any) (any, error) { return e.operateOnPlain(name, asArray(item), y) })
	case xIsNumber && yIsArray:
		return e.each(yArray, func(item any) (any, error) { return e.operateOnPlain(name, x, asArray(item)) })
	}
	return nil, fmt.Errorf("%s is not implemented for %s and %s", name, describe(x), describe(y))
}

// asArray takes a row of an array for an array.
func asArray(item any) any {
	if items, ok := itemsOf(item); ok {
		return array{items: items}
	}
	return item
}

func (e *evaluation) each(a array, f func(item any) (any, error)) (any, error) {
	items, err := xslices.TryMap(a.items, f)
	return array{items: items}, err
}

// maxFolded is the length of the longest list to add up or multiply, each item of which may cost an op.
const maxFolded = 1024

func (e *evaluation) fold(name string, first any, items []any) (result any, err error) {
	if e.items += len(items) * (maxItems / maxFolded); e.items > maxItems {
		return nil, fmt.Errorf("it combines more than %d items of lists", maxFolded)
	}
	result = first
	for i := 0; i < len(items) && err == nil; i++ {
		result, err = e.operate(name, []any{result, items[i]})
	}
	return result, err
}
