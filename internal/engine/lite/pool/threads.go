package pool

import (
	"math/bits"
	"sync"
	"time"
)

// callers counts the running calls of all pools.
var callers crowd

// crowdMemory is how long a number of calls counts after it was last seen. Busy callers are
// often between two calls, and whoever took their cores just then would fight them.
const crowdMemory = 20 * time.Millisecond

var start = time.Now()

type crowd struct {
	mu            sync.Mutex
	running, peak int
	peakAt        time.Duration
}

// enter counts a call, and returns among how many the cores should be shared.
func (c *crowd) enter() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running++
	if c.running >= c.peak || time.Since(start)-c.peakAt > crowdMemory {
		c.notePeak()
	}
	return c.peak
}

func (c *crowd) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running >= c.peak {
		c.notePeak()
	}
	c.running--
}

func (c *crowd) notePeak() {
	if c.peak = c.running; c.peak > 1 {
		c.peakAt = time.Since(start)
	}
}

// share returns the threads of one of so many calls. It halves the cores, so that few sizes of instance are needed.
func share(cores, calls int) int { return max(cores>>bits.Len(uint(calls-1)), 1) }
