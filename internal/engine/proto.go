package engine

import (
	"bytes"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Proto returns t's values as a message.
func (t *Tensor) Proto() (*tfpb.TensorProto, error) {
	message := &tfpb.TensorProto{Dtype: tfpb.DataType(t.DType()), TensorShape: base.ShapeProto(t.Shape())}
	if t.DType() == String {
		values, err := t.Strings()
		message.StringVal = xslices.Map(values, func(s string) []byte { return []byte(s) })
		return message, err
	}
	return message, t.View(func(data []byte) { message.TensorContent = bytes.Clone(data) })
}

// FromProto returns the tensor in a message.
func FromProto(message *tfpb.TensorProto) *Tensor {
	spec, data, texts, err := base.DecodeTensor(message)
	switch {
	case err != nil:
		return Failed(err)
	case spec.DType == String:
		return FromStrings(spec.Shape, texts)
	}
	return FromBytes(spec.DType, spec.Shape, data)
}
