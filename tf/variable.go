package tf

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
)

// A Variable holds a tensor that can be replaced by another of the same type and
// shape. It is safe for concurrent use. It is not an [Operand]: reading it takes a
// scope, so that a tape sees the read and a trace repeats it on every call.
type Variable engine.Variable

// VariableOptions configures [NewVariable].
type VariableOptions struct {
	_ compat.Growable

	Name   string // for messages and saved files; it need not be unique
	Frozen bool   // keeps optimizers from training it
	Device string // where it lives; by default, on the first GPU if there is one
}

func (v *Variable) core() *engine.Variable { return (*engine.Variable)(v) }

// NewVariable returns a variable that starts with the values of initial.
func NewVariable(initial *Tensor, options VariableOptions) (*Variable, error) {
	v, err := engine.NewVariable(initial.core(), options.Name, options.Device)
	if err != nil {
		return nil, err
	}
	v.SetTrainable(!options.Frozen)
	return (*Variable)(v), nil
}

// Name returns the name that the variable was given.
func (v *Variable) Name() string { return v.core().Spec().Name }

// DType returns the type of the elements.
func (v *Variable) DType() DType { return DType(v.core().Spec().DType) }

// Shape returns the dimensions.
func (v *Variable) Shape() Shape { return Shape(slices.Clone(v.core().Spec().Shape)) }

// Device returns where the variable lives, such as "GPU:0", or "" if it is closed.
func (v *Variable) Device() string { return v.core().Device() }

// MoveTo puts the variable on a device, or for "" on the default one. Traced
// functions go on using it there. Unlike the other methods, it must not be called
// while anything else uses the variable.
func (v *Variable) MoveTo(device string) error { return v.core().MoveTo(device) }

// Trainable reports whether optimizers should train the variable.
func (v *Variable) Trainable() bool { return v.core().Trainable() }

// SetTrainable sets what [Variable.Trainable] reports.
func (v *Variable) SetTrainable(trainable bool) { v.core().SetTrainable(trainable) }

// Read returns the present value, which later assignments do not change.
func (v *Variable) Read(s *Scope) *Tensor { return (*Tensor)(v.core().Read(s.core())) }

// Gather returns the rows at indices. Unlike that of Read, its gradient is sparse.
func (v *Variable) Gather(s *Scope, indices *Tensor) *Tensor {
	return rawResourceGather(s, v.Handle(s), indices, v.DType())
}

// Assign replaces the value.
func (v *Variable) Assign(s *Scope, value Operand) error {
	return v.update(s, "AssignVariableOp", value)
}

// AssignAdd adds to the value, atomically. The shapes must be equal.
func (v *Variable) AssignAdd(s *Scope, delta Operand) error {
	return v.update(s, "AssignAddVariableOp", delta)
}

// AssignSub subtracts from the value, atomically. The shapes must be equal.
func (v *Variable) AssignSub(s *Scope, delta Operand) error {
	return v.update(s, "AssignSubVariableOp", delta)
}

func (v *Variable) update(s *Scope, op string, value Operand) error {
	t, ok := value.(*Tensor)
	if !ok {
		t = Constant(value, v.DType())
		defer t.Close()
	}
	return v.core().Update(s.core(), op, t.core())
}

// Handle returns the variable's resource, for the ops of package op that take one.
func (v *Variable) Handle(s *Scope) *Tensor { return (*Tensor)(v.core().Handle(s.core())) }

// String returns text such as `variable "kernel" float32[3, 2]`.
func (v *Variable) String() string {
	return `variable "` + v.Name() + `" ` + v.core().Spec().String()
}

// Close frees the variable once no traced function or tape uses it. Its methods
// fail from then on. It always returns nil.
func (v *Variable) Close() error {
	v.core().Close()
	return nil
}
