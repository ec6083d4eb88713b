package runtime

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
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
		resolved, err := ResolveDevice(name)
		return ShortDeviceName(resolved), err
	}
	devices, err := Devices()
	if slices.ContainsFunc(devices, isGPU) {
		return "GPU:0", nil
	}
	return "CPU:0", err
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

// ResolveDevice returns the name that TensorFlow knows a device by.
func ResolveDevice(name string) (string, error) {
	devices, err := Devices()
	if err != nil {
		return "", err
	}
	known := xslices.Map(devices, func(d libtf.Device) string { return ShortDeviceName(d.Name) })
	if !slices.Contains(known, ShortDeviceName(name)) {
		return "", base.Errorf(base.NotFound, "there is no device %q: the devices are %s", name, strings.Join(known, ", "))
	}
	return "/device:" + ShortDeviceName(name), nil
}

// HasOneDevice starts the runtime, and reports whether its only device is one CPU.
func HasOneDevice() bool {
	devices, _ := Devices()
	return len(devices) == 1
}
