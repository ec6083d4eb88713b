package engine

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
	"google.golang.org/protobuf/proto"
)

// Options mirrors tf.Options, which documents the fields.
type Options struct {
	Threads            int
	InterOpThreads     int
	MaxConcurrentCalls int
	LogicalCPUs        int
	LogPlacement       bool
}

// A nativeRuntime is the process's one eager context.
type nativeRuntime struct {
	context  *libtf.Context
	devices  []libtf.Device
	hostOnly bool          // no device has memory of its own
	slots    chan struct{} // bounds the calls, each of which holds an OS thread

	mu   sync.Mutex
	idle []*libtf.Op
}

var global struct {
	sync.Mutex
	options Options
	started atomic.Pointer[nativeRuntime]
}

// Configure sets the options that the runtime will start with.
func Configure(options Options) error {
	if min(options.Threads, options.InterOpThreads, options.MaxConcurrentCalls, options.LogicalCPUs) < 0 {
		return Errorf(InvalidArgument, "runtime options cannot be negative: %+v", options)
	}
	global.Lock()
	defer global.Unlock()
	if global.started.Load() != nil {
		return Errorf(FailedPrecondition, "the runtime has started, so its options can no longer change: configure it before the first op")
	}
	global.options = options
	return nil
}

func (o Options) config() *tfpb.ConfigProto {
	return &tfpb.ConfigProto{
		IntraOpParallelismThreads: int32(cmp.Or(o.Threads, runtime.GOMAXPROCS(0))),
		InterOpParallelismThreads: int32(cmp.Or(o.InterOpThreads, runtime.GOMAXPROCS(0))),
		DeviceCount:               map[string]int32{"CPU": int32(max(o.LogicalCPUs, 1))},
		AllowSoftPlacement:        true,
		LogDevicePlacement:        o.LogPlacement,
		GpuOptions:                &tfpb.GPUOptions{AllowGrowth: true},
	}
}

// SessionConfig starts the runtime, and returns its settings for a session to share.
func SessionConfig() (*tfpb.ConfigProto, error) {
	if _, err := start(); err != nil {
		return nil, err
	}
	return global.options.config(), nil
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
	rt, err := newRuntime(global.options)
	if err != nil {
		return nil, unavailable{err}
	}
	global.started.Store(rt)
	return rt, nil
}

func newRuntime(options Options) (*nativeRuntime, error) {
	config, err := proto.Marshal(options.config())
	if err != nil {
		return nil, err
	}
	rt := &nativeRuntime{slots: make(chan struct{}, cmp.Or(options.MaxConcurrentCalls, max(32, 4*runtime.GOMAXPROCS(0))))}
	if rt.context, err = libtf.NewContext(config); err != nil {
		return nil, err
	}
	if rt.devices, err = rt.context.Devices(); err != nil {
		return nil, err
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
	known := mapSlice(devices, func(d libtf.Device) string { return ShortDeviceName(d.Name) })
	if !slices.Contains(known, ShortDeviceName(name)) {
		return "", Errorf(NotFound, "there is no device %q: the devices are %s", name, strings.Join(known, ", "))
	}
	return "/device:" + ShortDeviceName(name), nil
}
