package engine

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Options mirrors tf.Options, which documents the fields.
type Options struct {
	Threads            int
	InterOpThreads     int
	MaxConcurrentCalls int
	LogicalCPUs        int
	LogPlacement       bool
	AllowCPU           bool
	VisibleGPUs        []int
	NoGPUMemoryGrowth  bool
	GPUMemoryLimit     int64
}

// A nativeRuntime is the process's one eager context.
type nativeRuntime struct {
	context  *libtf.Context
	config   *tfpb.ConfigProto
	cluster  *Cluster // or nil
	devices  []libtf.Device
	hostOnly bool          // no device has memory of its own
	slots    chan struct{} // bounds the calls, each of which holds an OS thread

	mu   sync.Mutex
	idle []*libtf.Op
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
		return Errorf(InvalidArgument, "runtime options cannot be negative: %+v", options)
	}
	if err := options.checkGPUs(); err != nil {
		return err
	}
	global.Lock()
	defer global.Unlock()
	if global.started.Load() != nil {
		return Errorf(FailedPrecondition, "the runtime has started, so its options can no longer change: configure it before the first op")
	}
	options.VisibleGPUs = slices.Clone(options.VisibleGPUs)
	global.options, global.failure = options, nil
	if _, chosen := os.LookupEnv(logLevelEnv); options.LogPlacement && !chosen {
		return os.Setenv(logLevelEnv, "0") // the library is otherwise quieted as it is loaded
	}
	return nil
}

func (o Options) config(gpus []int) *tfpb.ConfigProto {
	return &tfpb.ConfigProto{
		IntraOpParallelismThreads: int32(cmp.Or(o.Threads, runtime.GOMAXPROCS(0))),
		InterOpParallelismThreads: int32(cmp.Or(o.InterOpThreads, runtime.GOMAXPROCS(0))),
		DeviceCount:               map[string]int32{"CPU": int32(max(o.LogicalCPUs, 1)), "GPU": int32(len(gpus))},
		AllowSoftPlacement:        true,
		LogDevicePlacement:        o.LogPlacement,
		GpuOptions:                o.gpuConfig(gpus),
	}
}

// SessionConfig starts the runtime, and returns its settings for a session to share.
func SessionConfig() (*tfpb.ConfigProto, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	return proto.CloneOf(rt.config), nil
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
		global.failure = unavailable{err}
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
	cluster, err := FindCluster()
	if err != nil {
		return nil, err
	}
	rt := &nativeRuntime{slots: make(chan struct{}, cmp.Or(options.MaxConcurrentCalls, max(32, 4*runtime.GOMAXPROCS(0))))}
	rt.config = options.config(gpus)
	config, err := proto.Marshal(rt.config)
	if err != nil {
		return nil, err
	}
	if rt.context, err = libtf.NewContext(config); err != nil {
		return nil, err
	}
	if cluster != nil {
		if err := rt.join(cluster); err != nil {
			return nil, err
		}
	}
	if rt.devices, err = rt.context.Devices(); err != nil {
		return nil, err
	}
	if len(gpus) > 0 && !slices.ContainsFunc(rt.devices, isGPU) {
		if err := options.unlessCPUAllowed(whyNoGPU()); err != nil {
			return nil, err
		}
	}
	rt.hostOnly = !slices.ContainsFunc(rt.devices, func(d libtf.Device) bool { return d.Type != "CPU" })
	return rt, nil
}

func (rt *nativeRuntime) enter(ctx context.Context) error {
	select {
	case rt.slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case rt.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Bounded runs a native call that is not an op, once the limit on concurrent
// calls allows it.
func Bounded(ctx context.Context, call func() error) error {
	rt, err := start()
	if err != nil {
		return err
	}
	if err := rt.enter(ctx); err != nil {
		return Wrap(err)
	}
	defer func() { <-rt.slots }()
	return call()
}

func (rt *nativeRuntime) takeOp(ctx context.Context) (*libtf.Op, error) {
	if err := rt.enter(ctx); err != nil {
		return nil, err
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if last := len(rt.idle) - 1; last >= 0 {
		op := rt.idle[last]
		rt.idle = rt.idle[:last]
		return op, nil
	}
	return rt.context.NewOp(), nil
}

func (rt *nativeRuntime) returnOp(op *libtf.Op) {
	rt.mu.Lock()
	rt.idle = append(rt.idle, op)
	rt.mu.Unlock()
	<-rt.slots
}
