// Package tensorproto converts between TensorProto messages and values in Go's memory.
// It needs no native library.
package tensorproto

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Encode returns a message that shares the value's bytes, as its tensor_content.
func Encode(value host.Tensor) *tfpb.TensorProto {
	return &tfpb.TensorProto{
		Dtype: tfpb.DataType(value.DType), TensorShape: base.ShapeProto(base.CopyDims(value.Shape)),
		TensorContent: value.Data, StringVal: xslices.Map(value.Strings, func(s string) []byte { return []byte(s) }),
	}
}

// Decode returns the value in a message, whose memory it may share. Check [DecodedSize] first.
func Decode(message *tfpb.TensorProto) (host.Tensor, error) {
	spec, data, texts, err := base.DecodeTensor(message)
	switch {
	case err != nil:
	case len(data) != spec.Shape.Size()*spec.DType.Size():
		err = tf.Errorf(tf.InvalidArgument, "%v cannot have %d bytes", spec, len(data))
	case spec.DType == base.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }):
		err = tf.Errorf(tf.InvalidArgument, "the bytes of a bool tensor must be 0 or 1")
	}
	return host.Tensor{DType: tf.DType(spec.DType), Shape: tf.Shape(spec.Shape), Data: data, Strings: texts}, err
}

// DecodedSize bounds the bytes that a message will take. A short message can claim
// many, since its last value repeats to fill the shape. Empty axes count as one,
// or the reader could be made to loop over or fill the others.
func DecodedSize(message *tfpb.TensorProto) float64 {
	count := 1.0
	for _, dim := range message.GetTensorShape().GetDim() {
		count *= float64(max(dim.GetSize(), 1))
	}
	if dtype := tf.DType(message.GetDtype()); dtype != tf.String {
		return count * float64(max(dtype.Size(), 1))
	}
	size, last := count*tensorjson.StringOverhead+float64(len(message.GetTensorContent())), 0.0
	for _, value := range message.GetStringVal() {
		last = float64(len(value))
		size += last
	}
	return size + last*max(count-float64(len(message.GetStringVal())), 0)
}
