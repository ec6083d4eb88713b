package engine

import (
	"runtime"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

func isGPU(d libtf.Device) bool { return d.Type == "GPU" }

// DeviceOrDefault returns the short name of a device that exists, and for "" that
// of the one that TensorFlow chooses.
func DeviceOrDefault(name string) (string, error) {
	if name != "" {
		resolved, err := resolveDevice(name)
		return ShortDeviceName(resolved), err
	}
	devices, err := Devices()
	if slices.ContainsFunc(devices, isGPU) {
		return "GPU:0", nil
	}
	return "CPU:0", err
}

// Device returns the short name of the device that holds the variable, or "" if it is closed.
func (v *Variable) Device() string {
	if v.Handle(nil).Err() != nil {
		return ""
	}
	name, _ := DeviceOrDefault(v.device)
	return name
}

// Assignments counts the calls of Update outside traces.
func (v *Variable) Assignments() uint64 { return v.assignments.Load() }

// MoveTo puts the variable on another device. The value that stands for its handle
// stays the same, so the functions that have captured it follow. Nothing may be
// using it meanwhile.
func (v *Variable) MoveTo(device string) error {
	if err := v.Handle(nil).Err(); err != nil {
		return err
	}
	device, err := DeviceOrDefault(device)
	if err != nil || device == v.Device() {
		return err
	}
	moved, err := DeclareVariable(v.spec, device)
	if err != nil {
		return err
	}
	defer moved.Close()
	if err := moved.CopyFrom(v); err != nil {
		return err
	}
	here, there := v.handle.v, moved.handle.v
	here.native.handle, there.native.handle = there.native.handle, here.native.handle
	for _, swapped := range []*value{here, there} {
		swapped.native.cleanup.Stop()
		swapped.native.cleanup = runtime.AddCleanup(swapped, allocation.free, swapped.native.allocation)
	}
	v.device = device
	return nil
}

// CopyFrom assigns the value of another variable.
func (v *Variable) CopyFrom(source *Variable) error {
	value := source.Read(nil)
	defer value.Close()
	return v.Update(nil, "AssignVariableOp", value)
}

// CallWith is like Call, with other tensors in place of the captures.
func (c *Concrete) CallWith(s *Scope, inputs, captures []*Tensor) ([]*Tensor, error) {
	if err := FirstError(captures); err != nil {
		return nil, err
	}
	rebound := &Concrete{definition: c.definition, bound: captures, inputNames: c.inputNames}
	return rebound.Call(s, inputs)
}
