package engine

import (
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// TensorFlow's C++ clients and its graph optimizer write strings so.
func TestStringsInTensorContent(t *testing.T) {
	for content, want := range map[string][]string{
		"\x02\x00\x01abc": {"ab", "", "c"}, "\x02\x00\x01ab": nil, "\x02\x00\x01abcd": nil, "\x00\x00": nil, "\xff\xff\xff": nil,
	} {
		got, err := FromProto(&tfpb.TensorProto{Dtype: tfpb.DataType_DT_STRING, TensorShape: base.ShapeProto(Shape{3}), TensorContent: []byte(content)}).Strings()
		if !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gives %q, %v; want %q", content, got, err, want)
		}
	}
}
