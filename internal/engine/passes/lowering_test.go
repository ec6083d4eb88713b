package passes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
)

// The random programs of tests/agreement check the values of lowered functions.
func TestLoweringMarksConditionsAndAwaitsTheirReads(t *testing.T) {
	v := variable(t, 2)
	library, err := trace(t, numbers(2), func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		branch := func(s *tf.Scope) []*tf.Tensor { return []*tf.Tensor{v.Read(s).Add(x)} }
		y, err := tf.Cond(s, x.Sum().Greater(0), branch, branch)
		expect.NoError(t, err)
		return y[0]
	}).Library()
	expect.NoError(t, err)
	var lowered []string
	for _, function := range library {
		passes.LowerControlFlow(function)
		for _, node := range function.NodeDef {
			if node.Attr["_lower_using_switch_merge"].GetB() {
				lowered = append(lowered, node.Op)
			}
		}
	}
	if !slices.Equal(lowered, []string{"If"}) {
		t.Errorf("it lowers %q", lowered)
	}
	if awaited := library[1].Signature.ControlOutput; len(awaited) != 1 || !strings.HasPrefix(library[1].ControlRet[awaited[0]], "ReadVariableOp") {
		t.Errorf("a branch waits for %q, want its read", awaited)
	}
}
