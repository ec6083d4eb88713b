package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Hoisting is a function in two parts, of which the first computes only from captures that seldom change.
type Hoisting struct {
	// Prepare takes the arguments at PrepareArgs.
	Prepare     *engine.Concrete
	PrepareArgs []int
	// Rest takes the arguments at RestArgs, which start with all the inputs, and then the results of Prepare.
	Rest     *engine.Concrete
	RestArgs []int
}

// Hoist splits off what a function that a pass has copied computes from steady captures alone.
// Those that it writes are left out. It reports false if that would gain nothing.
func Hoist(c *engine.Concrete, steady func(capture *engine.Tensor, packed bool) bool) (h Hoisting, gains bool) {
	args, written, packed := c.Args(), c.WrittenArgs(), packedValues(c)
	r := &rewriter{fixed: map[engine.ID]bool{}}
	for i, capture := range c.Captures() {
		if at := c.InputCount() + i; !written[at] && steady(capture, packed[args[at].ID()] > 0) {
			h.PrepareArgs, r.fixed[args[at].ID()] = append(h.PrepareArgs, at), true
		}
	}
	prepare, rest := &engine.Builder{Name: "prepare", Args: xslices.Pick(args, h.PrepareArgs)}, c.Edit()
	rest.Args, rest.Nodes, rest.Captures = nil, nil, nil
	for _, n := range c.Nodes() {
		if (!n.IsArithmetic() || n.Traits().Packs || !Grows(n)) && r.noteIfFixed(n) {
			prepare.Nodes = append(prepare.Nodes, n)
		} else {
			rest.Nodes = append(rest.Nodes, n)
		}
	}
	needed := uses{}
	free := rest.Free()
	needed.add(free, 1)
	for i, arg := range args {
		if i < c.InputCount() || needed[arg.ID()] > 0 {
			h.RestArgs, needed[arg.ID()] = append(h.RestArgs, i), 0
		}
	}
	prepare.Outputs = slices.DeleteFunc(free, func(t *engine.Tensor) bool { return needed[t.ID()] == 0 })
	rest.Args = slices.Concat(xslices.Pick(args, h.RestArgs), prepare.Outputs)
	h.Prepare, h.Rest = prepare.Build(), rest.Build()
	// A training step reads settings such as its learning rate, which may change between any two calls.
	return h, len(prepare.Outputs) > 0 && (!c.ChangesState() || slices.ContainsFunc(h.Prepare.Nodes(), isCostly))
}

func isCostly(n *engine.Node) bool {
	return n.Traits().Packs || n.IsArithmetic() && slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return t.Shape().Size() > 1 })
}

// packedValues returns what goes into the ops that pack weights.
func packedValues(c *engine.Concrete) uses {
	packed := uses{}
	for _, n := range slices.Backward(c.Nodes()) {
		if n.Traits().Packs || slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return packed[t.ID()] > 0 }) {
			packed.add(n.Inputs, 1)
		}
	}
	return packed
}
