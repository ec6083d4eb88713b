package pool

import (
	"slices"
	"sync"
)

// A cache holds idle instances, the latest last.
type cache struct {
	least, most int // instances
	budget      int // bytes

	mu        sync.Mutex
	instances []*instance
	bytes     int
}

// take removes an instance that has the inputs' shapes. Without one it returns nil while there is room for another,
// and after that the oldest, since resizing costs less than compiling.
func (c *cache) take(e *entry, threads int, inputs []Tensor) *instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := -1
	for i, in := range slices.Backward(c.instances) {
		if in.entry == e && in.threads == threads {
			if in.fits(inputs) {
				return c.remove(i)
			}
			oldest = i
		}
	}
	if oldest < 0 || c.holds(len(c.instances)+1, c.bytes+e.workingBytes(inputs)) {
		return nil
	}
	return c.remove(oldest)
}

// put adds an instance, and returns those that no longer fit.
func (c *cache) put(in *instance) (evicted []*instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.instances = append(c.instances, in)
	c.bytes += in.bytes
	for !c.holds(len(c.instances), c.bytes) {
		evicted = append(evicted, c.remove(0))
	}
	return evicted
}

func (c *cache) holds(count, bytes int) bool {
	return count <= c.least || count <= c.most && bytes <= c.budget
}

func (c *cache) remove(i int) *instance {
	in := c.instances[i]
	c.instances = slices.Delete(c.instances, i, i+1)
	c.bytes -= in.bytes
	return in
}
