package engine

import (
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

const (
	// InlineLimit is the size below which numbers are kept in Go's memory: copying
	// them is cheaper than tracking a native handle.
	InlineLimit = 4096
	// handleOverhead stands for the native objects around a tensor's bytes.
	handleOverhead = 256
	// collectionStep is the least growth in native bytes that prompts a collection.
	collectionStep = 64 << 20
)

var memory struct {
	handles, bytes atomic.Int64
	floor          atomic.Int64 // the fewest live bytes since the last prompted collection
	collecting     sync.Mutex
}

// LiveMemory returns the native tensors that have not been freed, and their bytes.
func LiveMemory() (handles, bytes int64) { return memory.handles.Load(), memory.bytes.Load() }

// An allocation is a native tensor and the bytes that were counted for it.
type allocation struct {
	handle libtf.Handle
	bytes  int64
}

func (a allocation) free() {
	a.handle.Delete()
	memory.handles.Add(-1)
	if live := memory.bytes.Add(-a.bytes); live < memory.floor.Load() {
		memory.floor.Store(live)
	}
}

// newNative takes ownership of a handle that holds size bytes.
func newNative(handle libtf.Handle, dtype DType, shape Shape, size int) *value {
	v := &value{dtype: dtype, shape: shape, native: &native{allocation: allocation{handle, int64(size + handleOverhead)}}}
	v.native.refs.Store(1)
	v.native.cleanup = goruntime.AddCleanup(v, allocation.free, v.native.allocation)
	memory.handles.Add(1)
	memory.bytes.Add(v.native.bytes)
	return v
}

// native is the part of a value that lives outside Go's heap. It is freed when
// its last reference is released, or else when the value is collected.
type native struct {
	allocation
	refs    atomic.Int32
	cleanup goruntime.Cleanup
	owner   *runtime.Context // that made it, if it is a resource
}

// retain adds a reference, and reports false if the value is already freed.
func (v *value) retain() bool {
	if v.native == nil {
		return true
	}
	for {
		refs := v.native.refs.Load()
		if refs == 0 {
			return false
		}
		if v.native.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
}

func (v *value) release() {
	if v.native != nil && v.native.refs.Add(-1) == 0 {
		v.native.cleanup.Stop()
		v.native.free()
	}
	goruntime.KeepAlive(v) // or the cleanup could free it as well
}

// recount replaces the bytes counted for a value that nothing else holds yet.
func (v *value) recount(size int) {
	v.native.cleanup.Stop()
	memory.bytes.Add(int64(size+handleOverhead) - v.native.bytes)
	v.native.bytes = int64(size + handleOverhead)
	v.native.cleanup = goruntime.AddCleanup(v, allocation.free, v.native.allocation)
}

// collectIfGrown runs the collector when native memory, which it cannot see, has
// grown as much as would make it run for Go's own.
func collectIfGrown() {
	grown := func() bool {
		floor := memory.floor.Load()
		return memory.bytes.Load() > floor+max(collectionStep, floor)
	}
	if !grown() {
		return
	}
	memory.collecting.Lock()
	defer memory.collecting.Unlock()
	if !grown() {
		return
	}
	goruntime.GC()
	// Cleanups run on other goroutines: let them catch up before more is taken.
	for before := int64(-1); before < 0 || memory.bytes.Load() < before; {
		before = memory.bytes.Load()
		time.Sleep(time.Millisecond)
	}
	memory.floor.Store(memory.bytes.Load())
}

// An arena lists the native tensors that ops made under a scope.
type arena struct {
	mu      sync.Mutex
	tensors []*Tensor
	done    atomic.Bool
}

func (a *arena) add(t *Tensor) {
	if a != nil && t.v.native != nil && !a.done.Load() {
		a.mu.Lock()
		a.tensors = append(a.tensors, t)
		a.mu.Unlock()
	}
}

// Tidy calls body, and then frees the tensors that were made under the scope that
// it was given. The results, which it returns as new tensors of s, live on.
func Tidy(s *Scope, body func(s *Scope) ([]*Tensor, error)) ([]*Tensor, error) {
	if s.Tracing() {
		return body(s)
	}
	inner, tracked := s.clone(), &arena{}
	inner.arena = tracked
	defer func() {
		tracked.done.Store(true)
		CloseAll(tracked.tensors)
		tracked.tensors = nil
	}()
	results, err := body(inner)
	if err != nil {
		return nil, err
	}
	return xslices.Map(results, func(t *Tensor) *Tensor {
		if t == nil || t.Err() != nil {
			return t
		}
		outer := Merge(s, t.scope).clone()
		outer.arena = s.orPlain().arena
		return t.share(outer)
	}), nil
}

// size returns the bytes that an eager value holds.
func (v *value) size() int {
	if v.native != nil {
		return int(v.native.bytes)
	}
	return len(v.data)
}
