package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/control"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// copyBody copies a branch or the body of a loop. An error travels in the result.
func (f *fuser) copyBody(s *engine.Scope, c *engine.Concrete, args []*engine.Tensor) []*engine.Tensor {
	inner := newFuser(f.ticket)
	outputs, err := inner.replay(s, c, args)
	if err != nil {
		return engine.FailedAll(err, max(1, len(c.Outputs())))
	}
	f.fused += inner.fused
	return outputs
}

// copyChoice copies an If or a Case that has layers in its branches.
func (f *fuser) copyChoice(s *engine.Scope, n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	branch := func(c *engine.Concrete) control.Branch {
		return func(s *engine.Scope) []*engine.Tensor { return f.copyBody(s, c, inputs[1:]) }
	}
	if n.Traits().Control == opinfo.Case {
		return control.Switch(s, inputs[0], xslices.Map(n.Callees(), branch))
	}
	return control.Cond(s, inputs[0], branch(calleeOf(n, "then_branch")), branch(calleeOf(n, "else_branch")))
}

// copyLoop copies a While that has layers in its body. The variables that do not change become captures.
func (f *fuser) copyLoop(s *engine.Scope, n *engine.Node, initial []*engine.Tensor) ([]*engine.Tensor, error) {
	changing := changingVariables(calleeOf(n, "body"))
	if len(changing) == 0 {
		return n.Rerun(s, initial)
	}
	all := func(vars []*engine.Tensor) []*engine.Tensor {
		args := slices.Clone(initial)
		for i, at := range changing {
			args[at] = vars[i]
		}
		return args
	}
	final, err := control.While(s, control.Loop{
		Init: xslices.Pick(initial, changing), Shapes: xslices.Map(xslices.Pick(n.Outputs, changing), (*engine.Tensor).Shape),
		Cond: func(s *engine.Scope, vars []*engine.Tensor) *engine.Tensor {
			return f.copyBody(s, calleeOf(n, "cond"), all(vars))[0]
		},
		Body: func(s *engine.Scope, _ *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor {
			return xslices.Pick(f.copyBody(s, calleeOf(n, "body"), all(vars)), changing)
		},
	})
	if err != nil {
		return nil, err
	}
	return all(final), nil
}

// isWellFormed reports whether a node that runs functions has those that it should, as one from a damaged file may not.
func isWellFormed(n *engine.Node) bool {
	switch n.Traits().Control {
	case opinfo.While:
		cond, body := calleeOf(n, "cond"), calleeOf(n, "body")
		return cond != nil && body != nil && len(cond.Outputs()) == 1 && len(body.Outputs()) == len(n.Inputs) &&
			len(body.Inputs()) == len(n.Inputs) && len(n.Outputs) == len(n.Inputs)
	case opinfo.If:
		return calleeOf(n, "then_branch") != nil && calleeOf(n, "else_branch") != nil
	}
	return n.Traits().Control.RunsFunctions() && len(n.Callees()) > 0
}

func calleeOf(n *engine.Node, attr string) *engine.Concrete {
	c, _ := n.Attr(attr).(*engine.Concrete)
	return c
}

// changingVariables returns the positions of the variables that a loop's body does not simply pass on.
func changingVariables(body *engine.Concrete) (changing []int) {
	vars := xslices.Map(body.Args(), (*engine.Tensor).Like)
	next, err := body.ReplayWith(nil, vars, func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
		if n.Op == "Identity" {
			return inputs, nil
		}
		return n.Outputs, nil
	})
	for i, v := range vars {
		if err != nil || next[i].ID() != v.ID() {
			changing = append(changing, i)
		}
	}
	return changing
}
