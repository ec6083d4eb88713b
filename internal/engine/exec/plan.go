package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A call is one native call of a function, on held arguments.
type call struct {
	scope *engine.Scope
	args  []*engine.Tensor
	steps bool // as in [Executable.CallSteps]
}

// each runs the call, or each of its steps.
func (c call) each(run func(args []*engine.Tensor) ([]*engine.Tensor, error)) (_ []*engine.Tensor, err error) {
	if !c.steps {
		return run(c.args)
	}
	from, _ := c.args[0].Ints()
	args := slices.Clone(c.args)
	for count := from[0]; count > 0 && err == nil; count-- {
		args[0] = engine.Int32Scalar(count)
		_, err = run(args)
	}
	return nil, err
}

// A route is one way to run functions. Its file registers it.
type route struct {
	name  string // for TFGOPHER_DISABLE and TFGOPHER_DEBUG
	order int    // in which routes are tried
	// prepare is called when a call first gets this far. Its error says why the route cannot run the function.
	prepare func(p *plan) (runner, error)
}

// A runner runs one function by one route.
type runner interface {
	// declines returns why a later route must take the call, or "".
	declines(c call) string
	run(c call) ([]*engine.Tensor, error)
	close()
}

// errGaveUp is what a runner returns, having changed nothing, to leave a call to a later route after all.
var errGaveUp = errors.New("it could not run on these inputs")

var routes []route

func register(r route) {
	routes = append(routes, r)
	slices.SortFunc(routes, func(a, b route) int { return cmp.Compare(a.order, b.order) })
}

// A plan holds the routes of one function.
type plan struct {
	function  *engine.Concrete
	copied    bool // by a pass, so that it is the plan's own
	cost      func() *cost
	routes    []*preparedRoute
	inference *Inference // nil unless the function predicts

	debugging bool
	last      atomic.Pointer[preparedRoute] // that debugging has reported
}

type preparedRoute struct {
	route
	once    sync.Once
	runner  runner
	refusal string
}

func newPlan(c *engine.Concrete) *plan {
	if c.XLA() && c.Opaque() == nil && usesHostBound(c) {
		base.Debugf("%s is not compiled, since XLA on a GPU cannot reach a variable on the host", c.Name())
		uncompiled := c.Edit()
		uncompiled.XLA = false
		c = uncompiled.Build()
	}
	simplified, err := simplify(c)
	if err != nil {
		base.Debugf("%s is not rewritten: %v", c.Name(), err) // The function's own call reports any fault of its own.
		return planOf(c, false, routes)
	}
	return planOf(simplified, true, routes)
}

func usesHostBound(c *engine.Concrete) bool {
	return slices.ContainsFunc(c.Captures(), func(t *engine.Tensor) bool { return t.Variable().HostBound() })
}

func simplify(c *engine.Concrete) (_ *engine.Concrete, err error) {
	for op := range c.Ops {
		if opinfo.Of(op).Initializes {
			return nil, fmt.Errorf("it has the op %s, and so probably runs once", op)
		}
	}
	if c.Imported() {
		if c, err = passes.Specialize(c); err != nil {
			return nil, err
		}
	}
	return passes.Simplify.Apply(c)
}

func planOf(c *engine.Concrete, copied bool, routes []route) *plan {
	return &plan{
		function: c, copied: copied, debugging: base.Debugging(),
		cost:   sync.OnceValue(func() *cost { return estimate(c) }),
		routes: xslices.Map(routes, func(r route) *preparedRoute { return &preparedRoute{route: r} }),
	}
}

// after returns a plan for a part of the function, with the routes that come after one.
func (p *plan) after(order int, part *engine.Concrete) *plan {
	rest := planOf(part, true, slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return r.order <= order }))
	rest.inference = p.inference
	return rest
}

func (p *plan) run(c call) ([]*engine.Tensor, error) {
	var passedOver []string
	for _, r := range p.routes {
		r.once.Do(func() { r.prepareFor(p) })
		why := r.refusal
		if r.runner != nil {
			why = r.runner.declines(c)
		}
		if why == "" {
			outputs, err := r.runner.run(c)
			if !errors.Is(err, errGaveUp) {
				if p.debugging && p.last.Swap(r) != r {
					base.Debugf("%s takes the route %s%s", p.function.Name(), r.name, strings.Join(passedOver, ""))
				}
				return outputs, err
			}
			why = err.Error()
		}
		if p.debugging {
			passedOver = append(passedOver, fmt.Sprintf("; not %s, since %s", r.name, why))
		}
	}
	return nil, errors.New(p.routes[len(p.routes)-1].refusal)
}

// prepared returns the route of some order, which the plan must have.
func (p *plan) prepared(order int) *preparedRoute {
	r := p.routes[slices.IndexFunc(p.routes, func(r *preparedRoute) bool { return r.order == order })]
	r.once.Do(func() { r.prepareFor(p) })
	return r
}

func (r *preparedRoute) prepareFor(p *plan) {
	if base.Disabled(r.name) && r != p.routes[len(p.routes)-1] {
		r.refusal = "it is disabled"
	} else if runner, err := r.prepare(p); err != nil {
		r.refusal = err.Error()
	} else {
		r.runner = runner
	}
}

func (p *plan) close() {
	for _, r := range p.routes {
		if r.once.Do(func() { r.refusal = "the function is closed" }); r.runner != nil {
			r.runner.close()
		}
	}
	if !p.function.Imported() {
		p.function.Unregister()
	}
}
