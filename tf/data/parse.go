package data

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Field says how to turn one feature of an [Example] into a tensor.
type Field struct {
	Name  string
	DType tf.DType // Float32, Int64 or String.
	// Shape is that of one example's values; nil means a scalar. Its first size
	// may be unknown, for a list of any length. Such a feature may be missing,
	// and lists that are parsed together are padded to the longest.
	Shape tf.Shape
	// Default stands in for a missing feature, which is otherwise an error. It
	// is a scalar, or has as many values as Shape. For a list of any length it
	// is the scalar to pad with, by default zero or the empty string.
	Default tf.Operand
}

func (f Field) variesInLength() bool { return len(f.Shape) > 0 && f.Shape[0] == tf.Unknown }

// defaultValue returns a new tensor in the form that the kernel wants.
func (f Field) defaultValue() *tf.Tensor {
	if f.Default == nil && !f.variesInLength() {
		return tf.Zeros(f.DType, 0)
	}
	value := fillValue(f.Default, f.DType)
	switch {
	case f.variesInLength():
		return value
	case value.Rank() == 0:
		defer value.Close()
		return tf.Fill(append([]int{}, f.Shape...), value, f.DType)
	}
	return reshaped(value, f.Shape)
}

// parser holds the constant arguments of ParseExampleV2.
type parser struct {
	keys, none *tf.Tensor
	defaults   []*tf.Tensor
	shapes     []tf.Shape
}

func newParser(fields []Field) (*parser, error) {
	if len(fields) == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "parsing examples needs at least one field")
	}
	names := xslices.Map(fields, func(f Field) string { return f.Name })
	for i, f := range fields {
		switch {
		case slices.Index(names, f.Name) < i:
			return nil, tf.Errorf(tf.InvalidArgument, "the field %q is given twice", f.Name)
		case f.DType != tf.Float32 && f.DType != tf.Int64 && f.DType != tf.String:
			return nil, tf.Errorf(tf.InvalidArgument, "the field %q has the dtype %v, but an example holds only float32, int64 and string", f.Name, f.DType)
		case len(f.Shape) > 0 && (f.Shape[0] < tf.Unknown || slices.ContainsFunc(f.Shape[1:], func(n int) bool { return n < 1 })):
			return nil, tf.Errorf(tf.InvalidArgument, "the field %q has the shape %v, but the sizes after the first must be known and positive", f.Name, f.Shape)
		}
	}
	p := &parser{
		keys:     tf.FromSlice(names),
		none:     tf.FromSlice([]string{}),
		defaults: xslices.Map(fields, Field.defaultValue),
		shapes:   xslices.Map(fields, func(f Field) tf.Shape { return append(tf.Shape{}, f.Shape...) }),
	}
	for i, value := range p.defaults {
		if err := value.Err(); err != nil {
			p.close()
			return nil, fmt.Errorf("the default of the field %q: %w", names[i], err)
		}
	}
	return p, nil
}

func (p *parser) close() { tensorlist.CloseAll(append(p.defaults, p.keys, p.none)) }

func (p *parser) parse(serialized *tf.Tensor) ([]*tf.Tensor, error) {
	_, _, _, dense, _, _ := op.ParseExampleV2(serialized, p.none, p.none, p.keys, p.none, p.defaults, 0, nil, nil, nil, p.shapes)
	if err := dense[0].Err(); err != nil {
		return nil, err
	}
	return dense, nil
}

// ParseExamples returns a tensor for each field of serialized examples. They are
// a scalar string, or a vector, whose axis the results then have first. It also
// works in a trace, such as that of a signature that takes examples.
func ParseExamples(serialized *tf.Tensor, fields []Field) ([]*tf.Tensor, error) {
	p, err := newParser(fields)
	if err != nil {
		return nil, err
	}
	defer p.close()
	return p.parse(serialized)
}

// FromExamples reads TFRecord files of examples. Each element has a tensor for each field.
func FromExamples(fields []Field, paths ...string) *Dataset {
	p, err := newParser(fields) // The collector frees it with the dataset.
	if err != nil {
		return failed(err)
	}
	l := newLoader(func(ctx context.Context, records [][]byte, batch bool) ([]*tf.Tensor, error) {
		serialized := recordTensor(records, batch)
		defer serialized.Close()
		tensors, err := compute(ctx, nil, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
			return p.parse(serialized.In(s))
		})
		if err != nil && !batch && ctx.Err() == nil {
			err = explainExample(records[0], err)
		}
		return tensors, err
	})
	if slices.ContainsFunc(fields, Field.variesInLength) {
		l.many = nil // The kernel would pad them, which only PaddedBatch should.
	}
	return fromRecords(paths, l)
}

// explainExample adds what the record holds to the kernel's error.
func explainExample(record []byte, cause error) error {
	var example Example
	if err := example.UnmarshalBinary(record); err != nil {
		return err
	}
	features := xslices.Map(slices.Sorted(maps.Keys(example)), func(name string) string {
		switch f := example[name]; {
		case f.Floats != nil:
			return fmt.Sprintf("%.80q float32[%d]", name, len(f.Floats))
		case f.Ints != nil:
			return fmt.Sprintf("%.80q int64[%d]", name, len(f.Ints))
		default:
			return fmt.Sprintf("%.80q string[%d]", name, len(f.Strings))
		}
	})
	return fmt.Errorf("%w; the record has the features %.2000s", cause, strings.Join(features, ", "))
}
