package runtime

import (
	"cmp"
	"os"
	goruntime "runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Options mirrors tf.Options, which documents the fields.
type Options struct {
	Threads            int
	InterOpThreads     int
	MaxConcurrentCalls int
	LogicalCPUs        int
	LogPlacement       bool
	NoCluster          bool
	AllowCPU           bool
	VisibleGPUs        []int
	NoGPUMemoryGrowth  bool
	GPUMemoryLimit     int64
}

// A nativeRuntime is the process's devices and eager contexts.
type nativeRuntime struct {
	main    Tenant // of every call that names none
	config  *tfpb.ConfigProto
	cluster *Cluster // or nil
	devices []libtf.Device
	slots   callSlots

	assigning sync.Mutex                 // held to give a tenant a context
	contexts  atomic.Pointer[[]*Context] // the main one first
}

var global struct {
	sync.Mutex
	options Options
	failure error // of the start, which would leak a context if it were tried again
	started atomic.Pointer[nativeRuntime]
}

const logLevelEnv = "TF_CPP_MIN_LOG_LEVEL"

// Configure sets the options that the runtime will start with.
func Configure(options Options) error {
	if min(options.Threads, options.InterOpThreads, options.MaxConcurrentCalls, options.LogicalCPUs) < 0 {
		return base.Errorf(base.InvalidArgument, "runtime options cannot be negative: %+v", options)
	}
	if err := options.checkGPUs(); err != nil {
		return err
	}
	global.Lock()
	defer global.Unlock()
	if global.started.Load() != nil {
		return base.Errorf(base.FailedPrecondition, "the runtime has started, so its options can no longer change: configure it before the first op")
	}
	options.VisibleGPUs = slices.Clone(options.VisibleGPUs)
	global.options, global.failure = options, nil
	if _, chosen := os.LookupEnv(logLevelEnv); options.LogPlacement && !chosen {
		return os.Setenv(logLevelEnv, "0") // the library is otherwise quieted as it is loaded
	}
	return nil
}

// KernelThreads returns how many threads one kernel may use. It does not start the runtime.
func KernelThreads() int {
	global.Lock()
	defer global.Unlock()
	return cmp.Or(global.options.Threads, goruntime.GOMAXPROCS(0))
}

func (o Options) config(gpus []int) *tfpb.ConfigProto {
	return &tfpb.ConfigProto{
		IntraOpParallelismThreads: int32(cmp.Or(o.Threads, goruntime.GOMAXPROCS(0))),
		InterOpParallelismThreads: int32(cmp.Or(o.InterOpThreads, goruntime.GOMAXPROCS(0))),
		DeviceCount:               map[string]int32{"CPU": int32(max(o.LogicalCPUs, 1)), "GPU": int32(len(gpus))},
		AllowSoftPlacement:        true,
		LogDevicePlacement:        o.LogPlacement,
		// Short of memory, this optimizer has AddN sum into a temporary variable, which is a step resource.
		GraphOptions: &tfpb.GraphOptions{RewriteOptions: &tfpb.RewriterConfig{MemoryOptimization: tfpb.RewriterConfig_NO_MEM_OPT}},
		GpuOptions:   o.gpuConfig(gpus),
	}
}

func start() (*nativeRuntime, error) {
	if rt := global.started.Load(); rt != nil {
		return rt, nil
	}
	global.Lock()
	defer global.Unlock()
	if rt := global.started.Load(); rt != nil {
		return rt, nil
	}
	if global.failure != nil {
		return nil, global.failure
	}
	rt, err := newRuntime(global.options)
	if err != nil {
		global.failure = base.StartError{Cause: err}
		return nil, global.failure
	}
	global.started.Store(rt)
	return rt, nil
}

func newRuntime(options Options) (*nativeRuntime, error) {
	gpus, err := options.findGPUs()
	if err != nil {
		return nil, err
	}
	cluster, err := options.findCluster()
	if err != nil {
		return nil, err
	}
	rt := &nativeRuntime{config: options.config(gpus), main: Tenant{share: new(slotShare)}}
	rt.slots.free = cmp.Or(options.MaxConcurrentCalls, max(32, 4*goruntime.GOMAXPROCS(0)))
	if rt.main.context, err = rt.addMainContext(); err != nil {
		return nil, err
	}
	if cluster != nil {
		if err := rt.join(cluster); err != nil {
			return nil, err
		}
	}
	if rt.devices, err = rt.main.context.Devices(); err != nil {
		return nil, err
	}
	if len(gpus) > 0 && !slices.ContainsFunc(rt.devices, isGPU) {
		if err := options.unlessCPUAllowed(whyNoGPU()); err != nil {
			return nil, err
		}
	}
	return rt, nil
}

// Threads returns how many threads one op may use.
func Threads() int {
	rt, err := start()
	if err != nil {
		return 1 // the op reports it
	}
	return int(rt.config.GetIntraOpParallelismThreads())
}
