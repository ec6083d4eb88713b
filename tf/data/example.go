package data

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Example is TensorFlow's tf.Example message: lists of values, by name.
type Example map[string]Feature

// Feature is one list of an [Example]. At most one field is not nil.
type Feature struct {
	Floats  []float32
	Ints    []int64
	Strings []string // Any bytes, such as an encoded image.
}

// MarshalBinary returns the message in its wire format. Equal examples give equal bytes.
func (e Example) MarshalBinary() ([]byte, error) {
	features := make(map[string]*tfpb.Feature, len(e))
	for name, f := range e {
		feature, kinds := &tfpb.Feature{}, 0
		if f.Floats != nil {
			feature.Kind = &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{Value: f.Floats}}
			kinds++
		}
		if f.Ints != nil {
			feature.Kind = &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{Value: f.Ints}}
			kinds++
		}
		if f.Strings != nil {
			values := xslices.Map(f.Strings, func(s string) []byte { return []byte(s) })
			feature.Kind = &tfpb.Feature_BytesList{BytesList: &tfpb.BytesList{Value: values}}
			kinds++
		}
		if kinds > 1 {
			return nil, tf.Errorf(tf.InvalidArgument, "the feature %q sets more than one of Floats, Ints and Strings", name)
		}
		features[name] = feature
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(&tfpb.Example{Features: &tfpb.Features{Feature: features}})
}

// UnmarshalBinary replaces e with the message in data.
func (e *Example) UnmarshalBinary(data []byte) error {
	var message tfpb.Example
	if err := proto.Unmarshal(data, &message); err != nil {
		return tf.Errorf(tf.InvalidArgument, "not a tf.Example: %v", err)
	}
	*e = Example{}
	for name, feature := range message.GetFeatures().GetFeature() {
		var f Feature
		// An empty list is not nil, so that it keeps its kind.
		switch kind := feature.GetKind().(type) {
		case *tfpb.Feature_FloatList:
			f.Floats = append([]float32{}, kind.FloatList.GetValue()...)
		case *tfpb.Feature_Int64List:
			f.Ints = append([]int64{}, kind.Int64List.GetValue()...)
		case *tfpb.Feature_BytesList:
			f.Strings = xslices.Map(kind.BytesList.GetValue(), func(b []byte) string { return string(b) })
		}
		(*e)[name] = f
	}
	return nil
}
