package engine

import (
	goruntime "runtime"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
)

// Anonymous is the shared name that gives a resource no name at all: it is then
// freed with the last copy of its handle.
const Anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// A Variable is a resource that holds a tensor of one spec.
type Variable struct {
	spec        Spec
	handle      *Tensor
	frozen      atomic.Bool
	device      string        // where it lives
	hostBound   bool          // whether that is the host because a GPU cannot hold its dtype
	assignments atomic.Uint64 // by Update, outside traces
	writes      atomic.Uint64 // native calls that may have changed it
	aliased     atomic.Bool   // whether calls can change it without its own handle
	step        stepMutex
}

// NewVariable returns a trainable variable that starts with the values of initial.
func NewVariable(initial *Tensor, name, device string) (*Variable, error) {
	if initial.IsSymbolic() {
		return nil, base.Errorf(base.InvalidArgument, "a variable cannot start from a symbolic tensor: make variables before tracing")
	}
	if err := initial.Err(); err != nil {
		return nil, err
	}
	v, err := DeclareVariable(Spec{Name: name, DType: initial.DType(), Shape: initial.Shape()}, device)
	if err != nil {
		return nil, err
	}
	if err := v.Update(nil, "AssignVariableOp", initial.Borrow(nil)); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// DeclareVariable returns a variable with no value yet, whose shape may be partly unknown.
func DeclareVariable(spec Spec, device string) (*Variable, error) {
	return DeclareVariableIn(nil, spec, device)
}

// DeclareVariableIn is [DeclareVariable] for the tenant of an eager scope.
func DeclareVariableIn(s *Scope, spec Spec, device string) (*Variable, error) {
	spec.Shape = slices.Clone(spec.Shape)
	handle := Apply(s.WithDevice(device), "VarHandleOp", nil, Attr{"dtype", spec.DType}, Attr{"shape", spec.Shape}, Attr{"shared_name", Anonymous})
	if err := handle.Err(); err != nil {
		return nil, err
	}
	v := &Variable{spec: spec, handle: handle}
	if err := v.findDevice(device); err != nil {
		handle.Close()
		return nil, err
	}
	v.step.order = variableSerial.Add(1)
	handle.scope, handle.v.variable, handle.v.handleData = nil, v, base.HandleData(spec)
	handle.v.recount(max(spec.Shape.Size(), 0) * spec.DType.Size())
	return v, nil
}

// findDevice notes where TensorFlow has put the variable, which need not be where it was asked to.
func (v *Variable) findDevice(asked string) (err error) {
	if v.device, err = runtime.DeviceOrDefault(asked); err != nil || !runtime.HasGPU() {
		return err
	}
	placed, err := v.handle.v.native.handle.OpDevice()
	placed = runtime.ShortDeviceName(placed)
	v.device, v.hostBound = placed, placed != v.device
	return base.Wrap(err)
}

// HostBound reports whether the variable is on the host only because the GPU that it
// was meant for cannot hold it, as with int32 and strings.
func (v *Variable) HostBound() bool { return v != nil && v.hostBound }

// Spec returns the variable's name, data type and shape.
func (v *Variable) Spec() Spec {
	if v == nil {
		return Spec{}
	}
	return v.spec
}

// Trainable reports whether optimizers should change the variable.
func (v *Variable) Trainable() bool { return v != nil && !v.frozen.Load() }

// SetTrainable sets what Trainable reports.
func (v *Variable) SetTrainable(trainable bool) {
	if v != nil {
		v.frozen.Store(!trainable)
	}
}

// Handle returns the variable's resource, joined to s.
func (v *Variable) Handle(s *Scope) *Tensor {
	if v == nil || v.handle == nil {
		return Failed(base.Errorf(base.InvalidArgument, "the variable is nil, or was not made by NewVariable"))
	}
	if v.handle.closed.Load() {
		return Failed(base.Errorf(base.FailedPrecondition, "the variable %q is closed", v.spec.Name))
	}
	return v.handle.Borrow(s)
}

// Read returns the variable's present value.
func (v *Variable) Read(s *Scope) *Tensor {
	return Apply(s, "ReadVariableOp", []*Tensor{v.Handle(s)}, Attr{"dtype", v.Spec().DType})
}

// Update runs an op that assigns to the variable from a tensor of its own spec.
func (v *Variable) Update(s *Scope, op string, x *Tensor) error {
	if spec := v.Spec(); x.Err() == nil && v.Handle(s).Err() == nil {
		if x.DType() != spec.DType || !spec.Shape.Compatible(x.Shape()) {
			s, x = Merge(s, x.scope), Failed(base.Errorf(base.InvalidArgument, "the variable %q is %v, and cannot take a %v", spec.Name, spec, x.Spec()))
		} else if !base.Covers(spec.Shape, x.Shape()) {
			x = Apply(s, "EnsureShape", []*Tensor{x}, Attr{"shape", spec.Shape})
		}
	}
	if v != nil && !s.Tracing() {
		defer v.assignments.Add(1)
	}
	return Call{Op: op, Scope: s, Inputs: []*Tensor{v.Handle(s), x}}.Effect()
}

// Close drops the variable's own reference. Functions and tapes keep theirs.
func (v *Variable) Close() {
	if v != nil {
		v.handle.Close()
	}
}

// Assignments counts the calls of Update outside traces.
func (v *Variable) Assignments() uint64 { return v.assignments.Load() }

// CopyFrom assigns the value of another variable.
func (v *Variable) CopyFrom(source *Variable) error {
	value := source.Read(nil)
	defer value.Close()
	return v.Update(nil, "AssignVariableOp", value)
}

// SetNote is [Tensor.SetNote] for a variable, whose maker alone may call it.
func (v *Variable) SetNote(key, value any) { v.handle.SetNote(key, value) }

// Note returns what SetNote attached under key, or nil.
func (v *Variable) Note(key any) any {
	if v == nil {
		return nil
	}
	return v.handle.Note(key)
}

// Device returns the short name of the device that holds the variable, or "" if it is closed.
func (v *Variable) Device() string {
	if v.Handle(nil).Err() != nil {
		return ""
	}
	return v.device
}

// MoveTo puts the variable on another device. The value that stands for its handle
// stays the same, so the functions that have captured it follow. Nothing may be
// using it meanwhile.
func (v *Variable) MoveTo(device string) error {
	if err := v.Handle(nil).Err(); err != nil {
		return err
	}
	device, err := runtime.DeviceOrDefault(device)
	if err != nil || device == v.Device() {
		return err
	}
	moved, err := DeclareVariable(v.spec, device)
	if err != nil {
		return err
	}
	defer moved.Close()
	if v.hostBound = moved.hostBound; moved.device == v.device {
		return nil
	}
	if err := moved.CopyFrom(v); err != nil {
		return err
	}
	here, there := v.handle.v, moved.handle.v
	here.native.handle, there.native.handle = there.native.handle, here.native.handle
	for _, swapped := range []*value{here, there} {
		swapped.native.cleanup.Stop()
		swapped.native.cleanup = goruntime.AddCleanup(swapped, allocation.free, swapped.native.allocation)
	}
	v.device = moved.device
	return nil
}

// Writes returns a number that grows with each native call that may have changed the
// variable. It is not known once the handle has passed through an op.
func (v *Variable) Writes() (count uint64, known bool) { return v.writes.Load(), !v.aliased.Load() }

// NoteCall records what a native call may have done to the variables among its inputs.
// A resource or variant among its outputs may be another way to reach them.
func NoteCall(inputs, outputs []*Tensor, written func(i int) bool) {
	aliases := slices.ContainsFunc(outputs, func(t *Tensor) bool { return base.IsOpaque(t.v.dtype) })
	for i, input := range inputs {
		if v := input.v.variable; v != nil && (aliases || written(i)) {
			if v.writes.Add(1); aliases {
				v.aliased.Store(true)
			}
		}
	}
}
