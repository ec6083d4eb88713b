package tf

import (
	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Options configures the native runtime, of which a process has one.
type Options struct {
	// Threads is how many threads one op may use. The default is GOMAXPROCS, so a
	// container's CPU limit counts.
	Threads int
	// InterOpThreads is how many independent ops of a graph may run at once. The
	// default is GOMAXPROCS.
	InterOpThreads int
	// MaxConcurrentCalls bounds the native calls in progress, since each holds an OS
	// thread; others wait. The default is 4 times GOMAXPROCS, and at least 32.
	MaxConcurrentCalls int
	// LogicalCPUs presents the CPU as that many devices. The default is 1.
	LogicalCPUs int
	// LogPlacement has TensorFlow log the device of each op to standard error, with
	// its other notes. It needs TF_CPP_MIN_LOG_LEVEL to be unset or 0.
	LogPlacement bool
	// NoCluster ignores TF_CONFIG. Otherwise a program that imports keras or tf/distribute
	// joins the cluster that it describes, and so opens a port, as the runtime starts.
	NoCluster bool

	// The rest is for programs built with -tags cuda. Others take no notice of it.

	// AllowCPU lets the program run without a usable GPU, which is otherwise an
	// error at first use. So does the environment variable TFGOPHER_ALLOW_CPU=1.
	AllowCPU bool
	// VisibleGPUs lists the driver's numbers of the GPUs to use, which become
	// "GPU:0", "GPU:1" and so on. The default is all.
	VisibleGPUs []int
	// NoGPUMemoryGrowth takes a GPU's memory at once, and not as it is needed.
	NoGPUMemoryGrowth bool
	// GPUMemoryLimit, if set, is the most bytes that tensors take on each GPU.
	GPUMemoryLimit int64
}

// Configure sets the runtime's options. It is an error once an op has run.
func Configure(options Options) error { return runtime.Configure(runtime.Options(options)) }

// A Device is somewhere that ops run.
type Device struct {
	Name        string // such as "CPU:0" or "GPU:1"
	Type        string // such as "CPU" or "GPU"
	MemoryBytes int64  // what TensorFlow may use of a GPU's memory
}

// Devices starts the runtime, if nothing has, and lists its devices.
func Devices() ([]Device, error) {
	devices, err := runtime.Devices()
	return xslices.Map(devices, func(d libtf.Device) Device {
		return Device{Name: runtime.ShortDeviceName(d.Name), Type: d.Type, MemoryBytes: d.MemoryBytes}
	}), err
}

// Version returns the version of the native TensorFlow library, such as "2.21.0".
func Version() (string, error) { return libtf.Version() }

// LoadOpLibrary registers the custom ops of a shared library, which must have been
// built for this version of TensorFlow. It runs the library's code.
func LoadOpLibrary(path string) error { return base.Wrap(libtf.LoadOpLibrary(path)) }

// MemoryStats counts the native memory of live tensors and variables, which Go's
// own statistics and GOMEMLIMIT do not see. Tensors of under 4 KiB of numbers
// usually live in Go's heap instead, and are not counted here.
type MemoryStats struct {
	Handles int64
	Bytes   int64
}

// ReadMemoryStats returns the present counts.
func ReadMemoryStats() MemoryStats {
	handles, bytes := engine.LiveMemory()
	return MemoryStats{Handles: handles, Bytes: bytes}
}
