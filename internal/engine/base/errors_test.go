package base

import (
	"testing"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

func TestAMessageOfTensorFlowIsOneLine(t *testing.T) {
	native := &libtf.StatusError{Code: int(InvalidArgument), Message: "Shapes are [2] and [3].\n\tFrom merging shape 0 with other shapes. for '{{node a}}'"}
	if got, want := Describe(native).Error(), "Shapes are [2] and [3]. From merging shape 0 with other shapes."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
