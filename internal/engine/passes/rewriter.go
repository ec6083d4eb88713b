package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A rewriter copies one function into a trace.
type rewriter struct {
	Pass
	scope   *engine.Scope
	before  uses // of the function's own values
	uses    uses // of their copies, and of what rules have made
	fixed   map[engine.ID]bool
	changed bool
}

// uses counts how many inputs of nodes, and results, each value is.
type uses map[engine.ID]int

func (u uses) add(tensors []*engine.Tensor, count int) {
	for _, t := range tensors {
		u[t.ID()] += count
	}
}

func (p Pass) newRewriter(s *engine.Scope, c *engine.Concrete, args []*engine.Tensor) *rewriter {
	r := &rewriter{Pass: p, scope: s, before: uses{}, uses: uses{}, fixed: map[engine.ID]bool{}}
	if base.Disabled(p.Name) {
		r.Rules = nil
	}
	for _, n := range c.Nodes() {
		r.before.add(n.Inputs, 1)
	}
	r.before.add(c.Results(), 1)
	for i, written := range c.WrittenArgs()[:min(len(args), len(c.Args()))] {
		r.uses[args[i].ID()] = r.before[c.Args()[i].ID()]
		r.fixed[args[i].ID()] = args[i].DType() == engine.Resource && !written
	}
	return r
}

func (r *rewriter) isFixed(t *engine.Tensor) bool { return r.fixed[t.ID()] || t.IsConstant() }

// noteIfFixed reports whether the node computes from fixed values alone, so that its outputs are fixed too.
func (r *rewriter) noteIfFixed(n *engine.Node) bool {
	if n.Op != "ReadVariableOp" && !n.IsArithmetic() || slices.ContainsFunc(n.Inputs, func(t *engine.Tensor) bool { return !r.isFixed(t) }) {
		return false
	}
	for _, output := range n.Outputs {
		r.fixed[output.ID()] = true
	}
	return true
}

func (r *rewriter) copy(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	attrs := n.Attrs
	if r.Bodies && n.Traits().Control.RunsFunctions() {
		attrs = xslices.Map(attrs, r.rewriteBodies)
	}
	copied, err := n.Copy(r.scope, inputs, attrs)
	if err != nil {
		return nil, err
	}
	outputs := r.rewrite(copied)
	for i, output := range outputs {
		r.uses[output.ID()] += r.before[n.Outputs[i].ID()]
	}
	return outputs, nil
}

func (r *rewriter) rewriteBodies(attr engine.Attr) engine.Attr {
	rewrite := func(body *engine.Concrete) *engine.Concrete {
		if body.Opaque() == nil && body.Inlinable() {
			if rewritten, changed, err := r.apply(body); err == nil && changed {
				r.changed = true
				return rewritten
			}
		}
		return body
	}
	switch value := attr.Value.(type) {
	case *engine.Concrete:
		attr.Value = rewrite(value)
	case []*engine.Concrete:
		attr.Value = xslices.Map(value, rewrite)
	}
	return attr
}

// rewrite returns what stands for the outputs of a node that has just been added.
// If a rule replaces it, it is left for the builder to prune, so it must have no effect.
func (r *rewriter) rewrite(n *engine.Node) []*engine.Tensor {
	if len(n.Outputs) == 0 {
		return nil
	}
	r.noteIfFixed(n)
	m := &Match{rewriter: r, Root: n}
	for _, rule := range r.Rules {
		if m.bound = m.bound[:0]; !rule.Pattern(m, n.Outputs[0]) {
			continue
		}
		if results := rule.Rewrite(m); len(results) == len(n.Outputs) && engine.FirstError(results) == nil {
			r.uses.add(n.Inputs, -1)
			r.changed = true
			return results
		}
	}
	return n.Outputs
}
