package base

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Field numbers of HandleData, the message in which shape inference says what a
// resource or variant holds.
const (
	handleIsSetField = 1
	handleHeldField  = 2
	heldShapeField   = 1
	heldDTypeField   = 2
)

// HandleData describes a resource or list that holds tensors of one spec.
func HandleData(held Spec) []byte {
	shape, _ := proto.Marshal(ShapeProto(held.Shape)) // a shape has no field that can fail
	entry := protowire.AppendBytes(protowire.AppendTag(nil, heldShapeField, protowire.BytesType), shape)
	entry = protowire.AppendVarint(protowire.AppendTag(entry, heldDTypeField, protowire.VarintType), uint64(held.DType))
	data := protowire.AppendVarint(protowire.AppendTag(nil, handleIsSetField, protowire.VarintType), 1)
	return protowire.AppendBytes(protowire.AppendTag(data, handleHeldField, protowire.BytesType), entry)
}

// ParseHandleData is the inverse of [HandleData].
func ParseHandleData(data []byte) (held Spec, ok bool) {
	entry := wireField(data, handleHeldField)
	if entry == nil {
		return Spec{}, false
	}
	var shape tfpb.TensorShapeProto
	entry, _ = protowire.ConsumeBytes(entry)
	serialized, _ := protowire.ConsumeBytes(wireField(entry, heldShapeField))
	dtype, _ := protowire.ConsumeVarint(wireField(entry, heldDTypeField))
	err := proto.Unmarshal(serialized, &shape)
	return Spec{DType: DType(dtype), Shape: ShapeFromProto(&shape)}, err == nil && dtype != 0
}

// wireField returns the encoded value of a message's first field with that number.
func wireField(message []byte, want protowire.Number) []byte {
	for len(message) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			return nil
		}
		size := protowire.ConsumeFieldValue(number, kind, message[tagSize:])
		if size < 0 {
			return nil
		}
		if number == want {
			return message[tagSize : tagSize+size]
		}
		message = message[tagSize+size:]
	}
	return nil
}
