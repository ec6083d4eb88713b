package exec

import (
	"errors"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// On this route, what a function computes from variables and captured constants alone, such as a
// kernel with a batch normalization folded in, is computed again only when one of them has been
// written. The rest of the function takes a later route.
func init() { register(route{name: "hoisted", order: hoistedOrder, prepare: newHoisted}) }

const hoistedOrder = 30

// maxHoistedBytes is the largest variable from which results are kept between calls, unless it is packed.
const maxHoistedBytes = 4 << 20

type hoisted struct {
	passes.Hoisting
	sources []*engine.Tensor // the arguments of Prepare
	rest    *plan

	mu       sync.RWMutex
	prepared []*engine.Tensor
	writes   uint64 // of the variables, before Prepare ran
	closed   bool
}

func newHoisted(p *plan) (runner, error) {
	if err := fitsOneThread(p.function); err != nil {
		return nil, err
	}
	if !p.copied {
		return nil, errors.New("it could not be rewritten")
	}
	if slices.Contains(p.function.WrittenArgs()[:p.function.InputCount()], true) {
		return nil, errors.New("it writes a variable that it is given, which may be one that it has captured")
	}
	hoisting, gains := passes.Hoist(p.function, func(capture *engine.Tensor, packed bool) bool {
		spec := capture.Variable().Spec()
		return capture.IsLargeConstant() || spec.Shape.Known() && spec.DType.Size() > 0 && (packed || spec.Shape.Size()*spec.DType.Size() <= maxHoistedBytes)
	})
	if !gains {
		return nil, errors.New("it computes nothing from small variables alone")
	}
	sources := xslices.Map(hoisting.PrepareArgs, func(i int) *engine.Tensor { return p.function.Captures()[i-p.function.InputCount()] })
	return &hoisted{Hoisting: hoisting, sources: sources, rest: p.after(hoistedOrder, hoisting.Rest)}, nil
}

const uncountedWrites = "a variable's handle has passed through an op, so its writes cannot be counted"

// countWrites returns a number that grows with each write to the variables, and false if that cannot be told.
func countWrites(sources []*engine.Tensor) (total uint64, known bool) {
	for _, source := range sources {
		if v := source.Variable(); v != nil {
			writes, known := v.Writes()
			if total += writes; !known {
				return 0, false
			}
		}
	}
	return total, true
}

func (h *hoisted) declines(c call) string {
	if _, known := countWrites(h.sources); !known {
		return uncountedWrites
	}
	return ""
}

func (h *hoisted) run(c call) ([]*engine.Tensor, error) {
	writes, _ := countWrites(h.sources)
	h.mu.RLock()
	for h.prepared == nil || h.writes < writes {
		h.mu.RUnlock()
		if err := h.refresh(writes); err != nil {
			return nil, err
		}
		h.mu.RLock()
	}
	args := make([]*engine.Tensor, 0, len(h.RestArgs)+len(h.prepared))
	for _, i := range h.RestArgs {
		args = append(args, c.args[i])
	}
	c.args = append(args, h.prepared...)
	err := engine.HoldAll(c.args)
	h.mu.RUnlock()
	if err != nil {
		return nil, err
	}
	defer engine.ReleaseAll(c.args)
	return h.rest.run(c)
}

func (h *hoisted) refresh(writes uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return errClosed()
	case h.prepared != nil && h.writes >= writes:
		return nil
	}
	results, err := h.Prepare.Replay(nil, h.sources)
	if err != nil {
		return err
	}
	defer engine.CloseAll(results)
	prepared, err := xslices.TryMap(results, (*engine.Tensor).InNativeMemory)
	if err == nil {
		engine.CloseAll(h.prepared)
		h.prepared, h.writes = prepared, writes
	}
	return err
}

func (h *hoisted) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	engine.CloseAll(h.prepared)
	h.prepared, h.closed = nil, true
	h.rest.close()
}
