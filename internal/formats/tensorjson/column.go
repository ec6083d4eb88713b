package tensorjson

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
)

// column collects the values of one input.
type column struct {
	host.Tensor // Shape has the lengths met so far, and tf.Unknown for an open first list
	scanner     *scanner
	spec        tf.Spec
	size        int  // of an element
	ranked      bool // a value or an empty list has fixed the rank
	whole       bool // it is read at once, not row by row
	reads       int  // rows, or 1 for a whole tensor
}

// read appends one nested value, which must have the shape of the earlier ones.
func (c *column) read() error {
	// Go writes a nil slice as null, which must not pass for one missing number.
	if c.reads++; c.whole && c.spec.Shape.Rank() != 0 && c.scanner.peek() == 'n' && !c.takesCells() {
		return invalid("input %q: null stands for one missing number, and cannot be a whole tensor", c.spec.Name)
	}
	err := c.nested(0)
	if e, ok := err.(*tf.Error); ok {
		e.Message = fmt.Sprintf("input %q: %s", c.spec.Name, e.Message)
	}
	return err
}

func (c *column) nested(axis int) error {
	s := c.scanner
	if s.peek() != '[' {
		if c.ranked = true; axis < len(c.Shape) {
			return s.expected("a list, like those beside it,")
		}
		return c.element()
	}
	if axis == len(c.Shape) {
		if c.ranked {
			return s.expected("a single value, like those beside it,")
		}
		c.Shape = append(c.Shape, tf.Unknown)
	}
	start, decimals := s.at, 0
	n, err := s.list(func() error {
		if c.DType == tf.Float32 && c.ranked && axis+1 == len(c.Shape) {
			var count int
			c.Data, count = s.appendDecimals(c.Data)
			decimals += count
			if err := s.spend(count * c.size); err != nil {
				return err
			}
		}
		return c.nested(axis + 1)
	})
	if err != nil {
		return err
	}
	n += decimals
	if c.ranked = true; c.Shape[axis] != tf.Unknown && c.Shape[axis] != n {
		return invalid("the list at byte %d of the JSON has %d items, but those before it have %d", start, n, c.Shape[axis])
	}
	c.Shape[axis] = n
	return nil
}

func (c *column) element() error {
	s := c.scanner
	if c.takesCells() {
		if read, err := c.foreignCell(); read {
			return err
		}
	}
	start := s.at
	var bits uint64
	var f float64
	var ok bool
	switch c.DType {
	case tf.Float32:
		f, ok = s.float(32)
		bits = uint64(math.Float32bits(float32(f)))
	case tf.Float64:
		f, ok = s.float(64)
		bits = math.Float64bits(f)
	case tf.Float16:
		f, ok = s.float(32)
		half := tf.NewF16(float32(f))
		bits, ok = uint64(half), ok && !overflowed(f, half.Float32())
	case tf.BFloat16:
		f, ok = s.float(32)
		half := tf.NewBF16(float32(f))
		bits, ok = uint64(half), ok && !overflowed(f, half.Float32())
	case tf.Int8, tf.Int16, tf.Int32, tf.Int64:
		bits, ok = s.integer(8*c.size, true)
	case tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64:
		bits, ok = s.integer(8*c.size, false)
	case tf.Bool:
		if ok = s.takeWord("false"); !ok {
			bits, ok = 1, s.takeWord("true")
		}
	case tf.String:
		value, err := s.stringValue()
		c.Data = append(binary.AppendUvarint(c.Data, uint64(len(value))), value...)
		return err
	default:
		return unsupported(c.DType)
	}
	if !ok {
		s.at = start
		return s.expected("a value that fits " + c.DType.String())
	}
	c.Data = binary.LittleEndian.AppendUint64(c.Data, bits)[:len(c.Data)+c.size]
	return s.spend(c.size)
}

// overflowed reports whether rounding made a finite number infinite.
func overflowed(f float64, rounded float32) bool {
	return !math.IsInf(f, 0) && math.IsInf(float64(rounded), 0)
}

func unsupported(dtype tf.DType) error {
	return &tf.Error{Code: tf.Unimplemented, Message: fmt.Sprintf("JSON has no form for %v; use gRPC", dtype)}
}

// value returns what was read.
func (c *column) value(format Format) host.Tensor {
	if c.DType == tf.String {
		c.Strings, c.Data = unpackStrings(c.Data), nil
	}
	if format == Row {
		c.Shape = append(tf.Shape{c.reads}, c.Shape...)
	}
	// An empty list cannot show the axes inside it, so the signature supplies them.
	if rank := len(c.Shape); rank > 0 && c.Shape[rank-1] == 0 && rank < len(c.spec.Shape) {
		for _, dim := range c.spec.Shape[rank:] {
			c.Shape = append(c.Shape, max(dim, 0))
		}
	}
	return c.Tensor
}

// unpackStrings splits strings that each follow their length. In that form they take
// so little memory that a request with too many is soon refused.
func unpackStrings(packed []byte) (values []string) {
	all := string(packed)
	for at := 0; at < len(all); {
		length, size := binary.Uvarint(packed[at:])
		start := at + size
		at = start + int(length)
		values = append(values, all[start:at])
	}
	return values
}
