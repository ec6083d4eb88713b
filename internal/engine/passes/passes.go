// Package passes rewrites functions. A rewrite works on a copy, after differentiation,
// so tapes and exports see only what the user's code made.
//
// A [Pass] is a list of rules, and a [Rule] is a [Pattern] with the ops that replace it.
// A pass copies a function node by node, and tries its rules on each copy and on each op that
// a rule makes. So a rule sees inputs that are already rewritten, and small rules add up.
package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Rule replaces a node that matches a pattern.
type Rule struct {
	Pattern Pattern // of the node's first output
	// Rewrite returns what stands for the node's outputs. With nil or a failed tensor, the node stays.
	Rewrite func(m *Match) []*engine.Tensor
}

// A Pass is rules that are applied together.
type Pass struct {
	Name  string // for TFGOPHER_DISABLE and TFGOPHER_DEBUG
	Rules []Rule
	// Bodies has it rewrite the branches and loop bodies too.
	Bodies bool
}

// Apply returns a copy of the function that the pass has rewritten. It has the same captures.
func (p Pass) Apply(c *engine.Concrete) (*engine.Concrete, error) {
	rewritten, _, err := p.apply(c)
	if err == nil && base.Debugging() {
		base.Debugf("%s after the pass %s:\n%s", c.Name(), p.Name, Print(rewritten))
	}
	return rewritten, err
}

func (p Pass) apply(c *engine.Concrete) (rewritten *engine.Concrete, changed bool, err error) {
	rewritten, err = retrace(c, xslices.Map(c.Args(), (*engine.Tensor).Like), func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		r := p.newRewriter(s, c, args)
		defer func() { changed = r.changed }()
		return c.ReplayWith(s, args, r.copy)
	})
	return rewritten, changed, err
}

// Inline adds the function's ops, as the pass rewrites them, to the open trace of s.
// The arguments, which include the captures, must be like the function's own.
func (p Pass) Inline(s *engine.Scope, c *engine.Concrete, args []*engine.Tensor) ([]*engine.Tensor, error) {
	return c.ReplayWith(s, args, p.newRewriter(s, c, args).copy)
}

// Specialize traces a loaded function again. That inlines its calls, and infers every
// shape from those of its inputs and captures, which a file need not record.
func Specialize(c *engine.Concrete) (*engine.Concrete, error) {
	params := xslices.Map(slices.Concat(c.Args()[:c.InputCount()], c.Captures()), (*engine.Tensor).Like)
	return retrace(c, params, c.Replay)
}

func retrace(c *engine.Concrete, params []*engine.Tensor, body engine.Body) (*engine.Concrete, error) {
	edited := c.Edit()
	traced, err := engine.TraceOptions{Name: edited.Name, XLA: c.XLA()}.Record(params, body)
	if err != nil {
		return nil, err
	}
	if len(traced.Captures) > 0 {
		engine.CloseAll(traced.Captures)
		return nil, base.Errorf(base.Internal, "rewriting %s made it capture %v", c.Name(), engine.Specs(traced.Captures))
	}
	edited.Args, edited.Nodes, edited.Outputs = traced.Args, traced.Nodes, traced.Outputs
	return edited.Build(), nil
}
