package engine

import (
	"runtime"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func isGPU(d libtf.Device) bool { return d.Type == "GPU" }

// HasGPU starts the runtime, and reports whether it uses a GPU.
func HasGPU() bool {
	devices, _ := Devices() // whatever runs next reports the error
	return slices.ContainsFunc(devices, isGPU)
}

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

// Devices starts the runtime and lists its devices.
func Devices() ([]libtf.Device, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	return rt.devices, nil
}

// ShortDeviceName turns any spelling of a device into one such as "CPU:0".
func ShortDeviceName(name string) string {
	short := strings.ToUpper(name[strings.LastIndex(name, "/")+1:])
	if short = strings.TrimPrefix(short, "DEVICE:"); !strings.Contains(short, ":") {
		short += ":0"
	}
	return short
}

// resolveDevice returns the name that TensorFlow knows a device by.
func resolveDevice(name string) (string, error) {
	devices, err := Devices()
	if err != nil {
		return "", err
	}
	known := xslices.Map(devices, func(d libtf.Device) string { return ShortDeviceName(d.Name) })
	if !slices.Contains(known, ShortDeviceName(name)) {
		return "", Errorf(NotFound, "there is no device %q: the devices are %s", name, strings.Join(known, ", "))
	}
	return "/device:" + ShortDeviceName(name), nil
}
