package libtf

// #include "api.h"
import "C"

import (
	"net/netip"
	"time"

	"github.com/tfgopher/tfgopher/cgo/internal/workarounds"
)

// EnableCollectives starts the server that a serialized ServerDef describes, for
// the rest of the process's life. It listens on address alone, whose port must be
// the task's. The context gets new devices, so call it before any op.
func (c *Context) EnableCollectives(server []byte, address netip.AddrPort) error {
	return workarounds.ConfineServer(address, func() error {
		return withStatus(func(status *C.TF_Status) {
			C.TFE_EnableCollectiveOps(c.c, pointerTo(server), C.size_t(len(server)), status)
		})
	})
}

// AbortCollectives fails the running collective ops and all later ones, in this
// process alone.
func (c *Context) AbortCollectives(message string) {
	_ = withStatus(func(status *C.TF_Status) {
		const aborted = 10
		C.TF_SetStatus(status, aborted, cString(message))
		C.TFE_AbortCollectiveOps(c.c, status)
	})
}

// CheckPeer asks whether a task, such as "/job:worker/replica:0/task:1", is
// running and has not restarted. It needs EnableCollectives.
func (c *Context) CheckPeer(task string, timeout time.Duration) error {
	return withStatus(func(status *C.TF_Status) {
		C.TFE_CollectiveOpsCheckPeerHealth(c.c, cString(task), C.int64_t(max(timeout.Milliseconds(), 1)), status)
	})
}
