package goroutine

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// A PanicRelay carries the first panic of some goroutines to the one that waits for them.
type PanicRelay struct {
	first sync.Once
	value any
	stack []byte
}

// Catch must be deferred.
func (r *PanicRelay) Catch() {
	if value := recover(); value != nil {
		r.first.Do(func() { r.value, r.stack = value, debug.Stack() })
	}
}

// Rethrow panics, once, if a goroutine did. They must all have ended.
func (r *PanicRelay) Rethrow() {
	if r.value == nil {
		return
	}
	// Of two panics, recover gives the later and a crash prints both. So the
	// caller gets the very value, and the place where it arose is not lost.
	value := r.value
	r.value = nil
	defer panic(value)
	panic(fmt.Sprintf("on another goroutine: %v\n%s", value, r.stack))
}
