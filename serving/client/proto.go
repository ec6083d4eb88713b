package client

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/formats/tensorproto"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// ToProto replaces the content of a TensorProto with a tensor: numbers go in its tensor_content, and
// strings in its string_val. The message may be of any generated copy of TensorFlow's, such as tfpb's.
func ToProto(t *tf.Tensor, message proto.Message) error {
	if err := checkTensorProto(message); err != nil {
		return err
	}
	value, err := host.Read(t)
	if err != nil {
		return err
	}
	return recode(tensorproto.Encode(value), message)
}

// FromProto returns the tensor in a TensorProto, which may be of any generated copy of TensorFlow's.
// As in TensorFlow, a list of values that is too short repeats its last one, and an empty one means zeros.
func FromProto(message proto.Message) *tf.Tensor {
	if err := checkTensorProto(message); err != nil {
		return tf.Failed(err)
	}
	own, ok := message.(*tfpb.TensorProto)
	if !ok {
		own = &tfpb.TensorProto{}
		if err := recode(message, own); err != nil {
			return tf.Failed(err)
		}
	}
	value, err := tensorproto.Decode(own)
	if err != nil {
		return tf.Failed(err)
	}
	return value.Native()
}

func checkTensorProto(message proto.Message) error {
	if message == nil || !message.ProtoReflect().IsValid() || message.ProtoReflect().Descriptor().Name() != "TensorProto" ||
		message.ProtoReflect().Descriptor().Fields().ByName("tensor_content") == nil { // ONNX has a TensorProto too.
		return tf.Errorf(tf.InvalidArgument, "want a TensorProto of TensorFlow's that is not nil, got a %T", message)
	}
	return nil
}

// recode copies between messages that have the same form on the wire.
func recode(from, to proto.Message) error {
	data, err := proto.Marshal(from)
	if err == nil {
		err = proto.Unmarshal(data, to)
	}
	if err != nil {
		return tf.Errorf(tf.InvalidArgument, "%w", err)
	}
	return nil
}
