package tensorjson

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// output is a tensor that is being written, element by element.
type output struct {
	host.Tensor
	name string
	next int
}

// AppendOutputs appends a predict response. Strings are written in base64 if their
// output's name ends in _bytes, or if they are not UTF-8.
func AppendOutputs(dst []byte, tensors tf.Named, format Format) ([]byte, error) {
	outputs := make([]output, 0, len(tensors))
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		value, err := host.Read(tensors[name])
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", name, err)
		}
		if d := value.DType; !d.IsFloat() && !d.IsInteger() && d != tf.Bool && d != tf.String {
			return nil, fmt.Errorf("output %q: %w", name, unsupported(d))
		}
		outputs = append(outputs, output{Tensor: value, name: name})
	}
	keyed := format == Keyed || len(outputs) != 1
	if format != Row {
		return append(appendItem(append(dst, `{"outputs":`...), outputs, keyed, 0), '}'), nil
	}
	rows := 0
	for i, o := range outputs {
		if len(o.Shape) == 0 || i > 0 && o.Shape[0] != rows {
			return nil, invalid(`output %q has shape %v, so the outputs do not divide into rows; send "inputs" in place of "instances"`, o.name, o.Shape)
		}
		rows = o.Shape[0]
	}
	dst = append(dst, `{"predictions":`...)
	dst = AppendList(dst, rows, func(dst []byte, _ int) []byte { return appendItem(dst, outputs, keyed, 1) })
	return append(dst, '}'), nil
}

// AppendList appends a list of n items.
func AppendList(dst []byte, n int, item func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	return append(dst, ']')
}

func appendItem(dst []byte, outputs []output, keyed bool, axis int) []byte {
	if !keyed {
		return outputs[0].append(dst, axis)
	}
	dst = append(dst, '{')
	for i := range outputs {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = outputs[i].append(append(AppendString(dst, outputs[i].name), ':'), axis)
	}
	return append(dst, '}')
}

func (o *output) append(dst []byte, axis int) []byte {
	if axis < len(o.Shape) {
		return AppendList(dst, o.Shape[axis], func(dst []byte, _ int) []byte { return o.append(dst, axis+1) })
	}
	i := o.next
	o.next++
	switch o.DType {
	case tf.Float16, tf.BFloat16, tf.Float32:
		return AppendFloat(dst, o.Float(i), 32)
	case tf.Float64:
		return AppendFloat(dst, o.Float(i), 64)
	case tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64:
		return strconv.AppendUint(dst, o.Bits(i), 10)
	case tf.Bool:
		return strconv.AppendBool(dst, o.Bits(i) != 0)
	case tf.String:
		if !strings.HasSuffix(o.name, "_bytes") && utf8.ValidString(o.Strings[i]) {
			return AppendString(dst, o.Strings[i])
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, `{"b64":"`...), []byte(o.Strings[i])), `"}`...)
	default:
		return strconv.AppendInt(dst, o.Int(i), 10)
	}
}

// AppendFloat appends the shortest text that gives back the float of 32 or 64 bits.
// It never looks like an integer, since clients choose types by the look.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'g', -1, bits)
	if !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendString appends a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
