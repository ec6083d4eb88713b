package engine

import (
	"testing"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func TestAMessageOfTensorFlowIsOneLine(t *testing.T) {
	native := &libtf.StatusError{Code: int(InvalidArgument), Message: "Shapes are [2] and [3].\n\tFrom merging shape 0 with other shapes. for '{{node a}}'"}
	if got, want := describe(native).Cause.Error(), "Shapes are [2] and [3]. From merging shape 0 with other shapes."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Package tf sets Publish after this package's variables are made, so no error may be among them.
func TestAClosedFunctionsErrorHasItsCode(t *testing.T) {
	c := calledOnce(t, Shape{1}, floatZeros(1), func(_ *Scope, x *Tensor) *Tensor { return x })
	c.Close()
	var code Code
	defer func(before func(Failure) error) { Publish = before }(Publish)
	Publish = func(f Failure) error {
		code = f.Code
		return f.Cause
	}
	_, err := c.Call(nil, []*Tensor{floatZeros(1)})
	if expect.Error(t, err, "closed"); code != FailedPrecondition {
		t.Errorf("got the code %d, want %d", code, FailedPrecondition)
	}
}
