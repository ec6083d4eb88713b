package libtf

/*
#include "api.h"

int tfg_confine(const uint8_t address[16], uint16_t port);
int tfg_release(void);
*/
import "C"

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"
)

var confining sync.Mutex

// EnableCollectives starts the server that a serialized ServerDef describes, for
// the rest of the process's life. It listens on address alone, whose port must be
// the task's. The context gets new devices, so call it before any op.
func (c *Context) EnableCollectives(server []byte, address netip.AddrPort) error {
	confining.Lock()
	defer confining.Unlock()
	ip := address.Addr().As16()
	if C.tfg_confine((*C.uint8_t)(&ip[0]), C.uint16_t(address.Port())) == 0 {
		return errors.New("this library's server cannot be kept from listening on every interface: a cluster needs Linux and the library of `tfgopher install`")
	}
	err := withStatus(func(status *C.TF_Status) {
		C.TFE_EnableCollectiveOps(c.c, pointerTo(server), C.size_t(len(server)), status)
	})
	if C.tfg_release() == 0 && err == nil {
		return fmt.Errorf("this library's server listens on every interface, not only on %v: end the process, and use the library of `tfgopher install`", address)
	}
	return err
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
