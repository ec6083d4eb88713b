package exec

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
)

// On this route, a copy of the function has our own kernels in place of its recurrent layers.
// That copy takes a later route.
func init() { register(route{name: recurrent.Name, order: recurrentOrder, prepare: newWithKernels}) }

const recurrentOrder = 10

type withKernels struct {
	original *engine.Concrete
	fused    *plan
}

func newWithKernels(p *plan) (runner, error) {
	if !p.copied {
		return nil, errors.New("it could not be rewritten")
	}
	fused, err := recurrent.Fuse(p.function)
	if err == nil {
		fused, err = passes.Simplify.Apply(fused)
	}
	if err != nil {
		return nil, err
	}
	return &withKernels{p.function, p.after(recurrentOrder, fused)}, nil
}

func (r *withKernels) declines(call) string { return "" }
func (r *withKernels) close()               { r.fused.close() }

// withTicket returns the call of the fused function.
func (r *withKernels) withTicket(c call) (_ call, stop func() bool) {
	ticket, stop := recurrent.Ticket(c.scope)
	inputs := r.original.InputCount()
	c.args = slices.Concat(c.args[:inputs], []*engine.Tensor{ticket}, c.args[inputs:])
	return c, stop
}

func (r *withKernels) run(c call) ([]*engine.Tensor, error) {
	c, stop := r.withTicket(c)
	defer stop()
	outputs, err := r.fused.run(c)
	if recurrent.Refused(err) && !r.original.ChangesState() {
		return nil, errGaveUp
	}
	return outputs, err
}
