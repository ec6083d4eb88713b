package client_test

import (
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

func TestTensorsTravelInAnyCopyOfTheMessage(t *testing.T) {
	r, own := rand.New(rand.NewPCG(3, 4)), &tfpb.TensorProto{}
	for _, message := range []proto.Message{own, dynamicpb.NewMessage(own.ProtoReflect().Descriptor())} {
		for _, dtype := range append([]tf.DType{tf.Complex64, tf.Complex128}, dtypes...) {
			for _, shape := range []tf.Shape{{2, 3}, {}, {0, 4}} {
				x := randomTensor(r, dtype, shape)
				check(t, client.ToProto(x, message))
				wantSame(t, client.FromProto(message), x)
			}
		}
	}
}

func TestMessagesAreReadAsTensorFlowReadsThem(t *testing.T) {
	read := func(text string) *tf.Tensor {
		message := &tfpb.TensorProto{}
		check(t, prototext.Unmarshal([]byte(text+` tensor_shape {dim {size: 3}}`), message))
		return client.FromProto(message)
	}
	wantSame(t, read(`dtype: DT_FLOAT float_val: [1, 2]`), tf.FromSlice([]float32{1, 2, 2}))
	wantSame(t, read(`dtype: DT_INT64`), tf.FromSlice([]int64{0, 0, 0}))
	for text, want := range map[string]string{
		`dtype: DT_FLOAT float_val: [1, 2, 3, 4]`: "4 values",
		`dtype: DT_FLOAT tensor_content: "abc"`:   "3 bytes",
		`dtype: DT_BOOL tensor_content: "abc"`:    "0 or 1",
		`dtype: DT_RESOURCE`:                      "resource",
	} {
		wantError(t, read(text).Err(), tf.InvalidArgument, want)
	}
	for _, message := range []proto.Message{nil, (*tfpb.TensorProto)(nil), &tfpb.TensorShapeProto{}} {
		wantError(t, client.FromProto(message).Err(), tf.InvalidArgument, "TensorProto")
		wantError(t, client.ToProto(tf.Scalar(true), message), tf.InvalidArgument, "TensorProto")
	}
}
