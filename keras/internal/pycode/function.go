// Package pycode reads the code of a Python function, as marshal.dumps of CPython 3.6 to 3.13
// writes it, into an expression. It runs nothing, and refuses all but straight-line code.
//
// The bytes do not say which Python wrote them. So they are read as each version would, and
// strictly, and all readings that succeed must agree.
package pycode

import (
	"errors"
	"fmt"
	"reflect"
)

// The limits on a function.
const (
	MaxBytes        = 1 << 16
	MaxInstructions = 2048
	maxConstants    = 1 << 14 // counting each time that one is referred to
	maxDepth        = 32      // of tuples among them
)

// A Function is what was read.
type Function struct {
	Name       string
	Parameters []string
	Positional int      // how many of the parameters may be given by position
	Variadic   bool     // whether it takes further arguments, which it does not use
	Free       []string // the variables of its closure

	// Locals are the values that it gives names to, in order, and Result what it returns.
	Locals []Local
	Result *Expr
}

// Nodes yields each node of the function once.
func (f *Function) Nodes(yield func(*Expr) bool) {
	seen, pending := map[*Expr]bool{}, []*Expr{f.Result}
	for _, local := range f.Locals {
		pending = append(pending, local.Value)
	}
	for i := 0; i < len(pending); i++ {
		if x := pending[i]; !seen[x] {
			if seen[x], pending = true, append(pending, x.Operands...); !yield(x) {
				return
			}
		}
	}
}

// A Local is one assignment.
type Local struct {
	Name  string
	Value *Expr
}

// An Expr is a node of an expression. A value that is used twice is one node.
type Expr struct {
	Kind     Kind
	Name     string
	Value    any // nil, bool, int, float64, string, Ellipsis, or a []any of those
	Operands []*Expr
	Keywords []string // of the last operands of a Call
}

// A Kind says what an [Expr] is, and what its fields mean.
type Kind int

// The kinds.
const (
	Constant  Kind = iota // Value
	Variable              // Name, of a parameter or a free variable
	Global                // Name, which the function does not define
	Import                // the module Name
	Attribute             // Operands[0].Name
	Call                  // Operands[0](Operands[1:])
	Operator              // Name, such as "+" or "+=", with one or two Operands
	Index                 // Operands[0][Operands[1]]
	Slice                 // Operands[0]:Operands[1], and perhaps :Operands[2]
	Tuple                 // of Operands
	List                  // of Operands
	Spread                // *Operands[0], in a Call, Tuple or List
	Unpack                // Operands[0], which must have Value items
)

// Ellipsis is Python's constant "...".
type Ellipsis struct{}

// errOtherVersion says that the bytes are not what the version that is being tried writes.
var errOtherVersion = errors.New("it is not the code of Python 3.6 to 3.13")

// Read returns the function in marshalled code.
func Read(data []byte) (*Function, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("its code has %d bytes, and the limit is %d", len(data), MaxBytes)
	}
	var found *Function
	refusal, farthest := errOtherVersion, -1
	for _, v := range versions {
		f, progress, err := v.read(data)
		switch {
		case err == nil && found != nil && !reflect.DeepEqual(f, found):
			return nil, errors.New("its code means one thing to one version of Python, and another to another")
		case err == nil:
			found = f
		case !errors.Is(err, errOtherVersion) && progress > farthest:
			refusal, farthest = err, progress
		}
	}
	if found == nil {
		return nil, refusal
	}
	return found, nil
}
