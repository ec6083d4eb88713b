// Package guards refuses the arguments that would make a kernel abort the process.
package guards

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An Operand is what a guard may ask of an input.
type Operand interface {
	Shape() base.Shape
	Ints() ([]int, bool)
	Held() (base.Spec, bool)
}

// Attrs are the attributes of a call.
type Attrs interface {
	Str(name string) string
	Type(name string) base.DType
}

// A Call is an op whose inputs and attributes fit its definition.
type Call struct {
	Attrs
	Def    *tfpb.OpDef
	Inputs []Operand
}

// Of returns the guard of an op, or nil.
func Of(op string) func(Call) error { return byOp[op] }

// A guard runs before the op does, and before the op is added to a trace, where it lets pass
// whatever is not known yet.
type guard = func(n Call) error

// byOp holds the guard of each op that needs one.
var byOp = map[string]guard{}

// protect adds a check to those that the ops have.
func protect(check guard, ops ...string) {
	for _, op := range ops {
		earlier := byOp[op]
		if earlier == nil {
			byOp[op] = check
			continue
		}
		byOp[op] = func(n Call) error {
			if err := earlier(n); err != nil {
				return err
			}
			return check(n)
		}
	}
}

// inputName is what the op's definition calls an input that no list comes before.
func (n Call) inputName(i int) string { return n.Def.InputArg[i].Name }

// ranked wants some inputs to have one rank.
func ranked(rank int, inputs ...int) guard {
	return func(n Call) error {
		for _, i := range inputs {
			if shape := n.Inputs[i].Shape(); shape != nil && len(shape) != rank {
				return fmt.Errorf("%s must have rank %d, got shape %v", n.inputName(i), rank, shape)
			}
		}
		return nil
	}
}
