package tensorjson

import (
	"bufio"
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
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// output is a tensor that is being written, element by element.
type output struct {
	host.Tensor
	name string
	next int
}

// WriteOutputs writes a predict response, with no copy of its numbers. Any error but w's
// comes before the first byte. Strings are written in base64 if their output's name ends
// in _bytes, or if they are not UTF-8.
func WriteOutputs(w *bufio.Writer, tensors tf.Named, format Format, nonFinite NonFinite) error {
	names, rows := slices.Sorted(maps.Keys(tensors)), 0
	for i, name := range names {
		t := tensors[name]
		if err := t.Err(); err != nil {
			return fmt.Errorf("output %q: %w", name, err)
		}
		if d := t.DType(); !hasForm(d) {
			return fmt.Errorf("output %q: %w", name, unsupported(d))
		}
		shape := t.Shape()
		if format == Row && (len(shape) == 0 || i > 0 && shape[0] != rows) {
			return invalid(`output %q has shape %v, so the outputs do not divide into rows; send "inputs" in place of "instances"`, name, shape)
		}
		rows = shape.Dim(0)
	}
	return host.View(xslices.Map(names, func(name string) *tf.Tensor { return tensors[name] }), func(values []host.Tensor) error {
		e := encoder{w: w, nonFinite: nonFinite, keyed: format == Keyed || len(values) != 1, outputs: make([]output, len(values))}
		for i, value := range values {
			e.outputs[i] = output{Tensor: value, name: names[i]}
		}
		if format == Row {
			e.text(`{"predictions":`)
			e.list(rows, func() { e.item(1) })
		} else {
			e.text(`{"outputs":`)
			e.item(0)
		}
		e.text("}")
		return e.err
	})
}

func hasForm(d tf.DType) bool { return d.IsFloat() || d.IsInteger() || d == tf.Bool || d == tf.String }

// An encoder writes outputs until its writer fails.
type encoder struct {
	w         *bufio.Writer
	outputs   []output
	keyed     bool
	nonFinite NonFinite
	scratch   []byte
	err       error // The writer repeats it at every later write.
}

func (e *encoder) text(s string) { _, e.err = e.w.WriteString(s) }

func (e *encoder) bytes(b []byte) {
	_, e.err = e.w.Write(b)
	e.scratch = b[:0]
}

func (e *encoder) list(n int, item func()) {
	e.text("[")
	for i := 0; i < n && e.err == nil; i++ {
		if i > 0 {
			e.err = e.w.WriteByte(',')
		}
		item()
	}
	e.text("]")
}

// item writes the next part of every output, from this axis inward.
func (e *encoder) item(axis int) {
	if !e.keyed {
		e.nested(&e.outputs[0], axis)
		return
	}
	e.text("{")
	for i := range e.outputs {
		if i > 0 {
			e.text(",")
		}
		e.bytes(append(AppendString(e.scratch, e.outputs[i].name), ':'))
		e.nested(&e.outputs[i], axis)
	}
	e.text("}")
}

func (e *encoder) nested(o *output, axis int) {
	if axis < len(o.Shape) {
		e.list(o.Shape[axis], func() { e.nested(o, axis+1) })
		return
	}
	i := o.next
	o.next++
	switch o.DType {
	case tf.Float16, tf.BFloat16, tf.Float32:
		e.bytes(e.nonFinite.AppendFloat(e.scratch, o.Float(i), 32))
	case tf.Float64:
		e.bytes(e.nonFinite.AppendFloat(e.scratch, o.Float(i), 64))
	case tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64:
		e.bytes(strconv.AppendUint(e.scratch, o.Bits(i), 10))
	case tf.Bool:
		e.bytes(strconv.AppendBool(e.scratch, o.Bits(i) != 0))
	case tf.String:
		e.stringValue(o.Strings[i], strings.HasSuffix(o.name, "_bytes") || !utf8.ValidString(o.Strings[i]))
	default:
		e.bytes(strconv.AppendInt(e.scratch, o.Int(i), 10))
	}
}

// stringValue encodes a piece at a time, since one string may be most of an answer.
func (e *encoder) stringValue(s string, binary bool) {
	const piece = 3 << 10 // Base64 pads what is no multiple of 3.
	open, end := `"`, `"`
	if binary {
		open, end = `{"b64":"`, `"}`
	}
	for e.text(open); s != "" && e.err == nil; {
		n := min(len(s), piece)
		if binary {
			e.bytes(base64.StdEncoding.AppendEncode(e.scratch, []byte(s[:n])))
		} else {
			for n < len(s) && !utf8.RuneStart(s[n]) {
				n++
			}
			e.bytes(appendEscaped(e.scratch, s[:n]))
		}
		s = s[n:]
	}
	e.text(end)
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

// AppendFloat appends the shortest text that gives back the float of 32 or 64 bits.
// It never looks like an integer, since clients choose types by the look.
func (n NonFinite) AppendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return n.appendWord(dst, f)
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
	return append(appendEscaped(append(dst, '"'), s), '"')
}

func appendEscaped(dst []byte, s string) []byte {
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
	return dst
}
