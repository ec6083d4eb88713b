package kernels

// #include "threads.h"
import "C"

import (
	"context"
	"sync/atomic"
)

var lastTicket atomic.Int64

// Watch returns a ticket for one call of a graph. Once ctx ends, the kernels that got the
// ticket as an input stop, which TensorFlow cannot make them do. Call stop when the call returns.
func Watch(ctx context.Context) (ticket int64, stop func() bool) {
	ticket = lastTicket.Add(1)
	return ticket, context.AfterFunc(ctx, func() { C.tfk_interrupt(C.int64_t(ticket)) })
}
