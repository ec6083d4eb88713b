package data

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/tfgopher/tfgopher/tf"
)

// errGoexit is the result of a goroutine that ended without returning. If it panicked,
// the panic overtakes this error.
var errGoexit = tf.Errorf(tf.Aborted, "a function or iterator of the dataset called runtime.Goexit, as t.Fatal does; return an error instead")

// A panicRelay carries the first panic of a pass's goroutines to the one that reads the pass.
type panicRelay struct {
	first sync.Once
	value any
	stack []byte
}

// catch must be deferred.
func (r *panicRelay) catch() {
	if value := recover(); value != nil {
		r.first.Do(func() { r.value, r.stack = value, debug.Stack() })
	}
}

// rethrow panics if a goroutine did. They must all have ended.
func (r *panicRelay) rethrow() {
	if r.value == nil {
		return
	}
	// Of two panics, recover gives the later and a crash prints both. So the
	// caller gets the very value, and the place where it arose is not lost.
	defer panic(r.value)
	panic(fmt.Sprintf("on a goroutine of the dataset: %v\n%s", r.value, r.stack))
}
