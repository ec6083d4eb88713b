package saving

import (
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/tf"
)

// A lifetime lets any number of calls use what it owns, until it is closed.
type lifetime struct {
	calls     sync.RWMutex
	closed    bool
	owned     []func()
	device    string          // where calls run, if MoveTo has chosen
	inference exec.Inference  // what runs predictions, which is set by the end of the load
	tenant    *runtime.Tenant // whose threads they use, if the load's context had one
}

// scope returns s as the model's own calls need it.
func (l *lifetime) scope(s *engine.Scope) *engine.Scope {
	if l.device != "" {
		s = s.WithDevice(l.device)
	}
	if l.tenant != nil {
		s = s.WithContext(runtime.WithTenant(s.Context(), l.tenant))
	}
	return s
}

// own hands over something to free. The caller keeps other calls of own away.
func (l *lifetime) own(free func()) { l.owned = append(l.owned, free) }

// enter starts a call. If it succeeds, leave must follow.
func (l *lifetime) enter() error {
	l.calls.RLock()
	if l.closed {
		l.calls.RUnlock()
		return tf.Errorf(tf.FailedPrecondition, "the model is closed")
	}
	return nil
}

func (l *lifetime) leave() { l.calls.RUnlock() }

func (l *lifetime) close() {
	l.calls.Lock()
	defer l.calls.Unlock()
	for _, free := range slices.Backward(l.owned) {
		free()
	}
	l.closed, l.owned = true, nil
	libtf.ReleaseMemory()
}

// abandon closes what a failed load has made so far, and returns its error.
func (l *lifetime) abandon(cause error) error {
	l.close()
	return cause
}
