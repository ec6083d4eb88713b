package gradients

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A bodyGradient is a fresh copy of a branch or loop body, and its backward pass. The
// backward graph refers straight to the forward one's values.
type bodyGradient struct {
	scope    *engine.Scope // of the trace, with no tape
	tape     *engine.Tape
	forward  *engine.Graph
	outputs  []*engine.Tensor
	backward *engine.Graph
	results  []*engine.Tensor // a gradient or nil for each source
}

// newBodyGradient replays f under a tape of its own, on arguments like these.
func newBodyGradient(s *engine.Scope, f *engine.Concrete, args []*engine.Tensor) (*bodyGradient, error) {
	a := &bodyGradient{scope: s.WithoutTapes()}
	var err error
	a.forward, a.outputs, err = a.scope.Subgraph(xslices.Map(args, (*engine.Tensor).Like), func(s *engine.Scope, params []*engine.Tensor) ([]*engine.Tensor, error) {
		a.tape = engine.NewTape(s)
		return f.Replay(a.tape.Scope(), params)
	})
	return a, err
}

// differentiate traces the backward pass from some outputs, with seeds like these,
// to some arguments.
func (a *bodyGradient) differentiate(outputs []int, seeds []*engine.Tensor, args []int) (err error) {
	a.backward, _, err = a.scope.Subgraph(xslices.Map(seeds, (*engine.Tensor).Like), func(_ *engine.Scope, seeds []*engine.Tensor) (_ []*engine.Tensor, err error) {
		a.results, err = denseGradients(a.tape, xslices.Pick(a.outputs, outputs), seeds, xslices.Pick(a.forward.Params(), args))
		return nil, err
	})
	return err
}

// zerosFor returns the gradient of zeros for an argument of the forward function.
func (a *bodyGradient) zerosFor(arg int) *engine.Tensor {
	return zeroGradient(a.forward.Params()[arg].Borrow(a.scope))
}

func (a *bodyGradient) close() {
	a.tape.Close()
	a.forward.Close()
	a.backward.Close()
}

// positions returns the i below count for which chosen holds.
func positions(count int, chosen func(i int) bool) []int {
	var found []int
	for i := range count {
		if chosen(i) {
			found = append(found, i)
		}
	}
	return found
}
