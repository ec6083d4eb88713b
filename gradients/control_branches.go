package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/control"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// branchGradient differentiates an If or Case with another. Its branches recompute
// what is pure. What came from state, such as a variable's value or a random seed,
// is kept from the forward pass, and no effect is repeated.
func branchGradient(n *engine.Node, s *engine.Scope, grads []*engine.Tensor, needs []bool) ([]*engine.Tensor, error) {
	kind, selector, args := n.Traits().Control, n.Inputs[0], n.Inputs[1:]
	seeded := positions(len(grads), func(i int) bool { return grads[i] != nil })
	wanted := positions(len(args), func(i int) bool { return needs[1+i] })
	seeds := xslices.Pick(grads, seeded)
	bodies, err := xslices.TryMap(n.Branches(), func(branch *engine.Concrete) (*bodyGradient, error) {
		a, err := newBodyGradient(s, branch, args)
		if err != nil {
			return nil, err
		}
		return a, a.differentiate(seeded, seeds, wanted)
	})
	if err != nil {
		return nil, err
	}
	flowing := positions(len(wanted), func(k int) bool {
		return slices.ContainsFunc(bodies, func(a *bodyGradient) bool { return a.results[k] != nil })
	})
	if len(flowing) == 0 {
		return nil, nil
	}
	backward, err := xslices.TryMap(bodies, func(a *bodyGradient) (*engine.Builder, error) { return a.recomputing(flowing, wanted) })
	if err != nil {
		return nil, err
	}
	kept := xslices.Map(backward, (*engine.Builder).Free)
	returned, err := returnKept(n, bodies, kept)
	if err != nil {
		return nil, err
	}
	for i, c := range backward {
		bodies[i].close()
		for j := range kept {
			if j == i {
				c.Args = append(c.Args, kept[j]...)
			} else {
				c.Args = append(c.Args, xslices.Map(kept[j], (*engine.Tensor).Like)...)
			}
		}
	}
	inputs := dropUnusedArgs(backward, slices.Concat(args, seeds, returned))
	outputs, err := control.BranchCall(s, kind, selector, xslices.Map(backward, (*engine.Builder).Build), inputs).Run()
	if err != nil {
		return nil, err
	}
	results := make([]*engine.Tensor, len(n.Inputs))
	for i, k := range flowing {
		results[1+wanted[k]] = outputs[i]
	}
	return results, nil
}

// recomputing returns the backward pass as a function of the forward arguments and
// the seeds. The outputs of stateful nodes that it needs are left free.
func (a *bodyGradient) recomputing(flowing, wanted []int) (*engine.Builder, error) {
	results, err := a.backward.Extend(func() []*engine.Tensor {
		return xslices.Map(flowing, func(k int) *engine.Tensor {
			if a.results[k] == nil {
				return a.zerosFor(wanted[k])
			}
			return a.results[k]
		})
	})
	if err != nil {
		return nil, err
	}
	pureNodes := slices.DeleteFunc(slices.Clone(a.forward.Nodes()), (*engine.Node).Stateful)
	return &engine.Builder{Name: "branch_gradient", Args: slices.Concat(a.forward.Params(), a.backward.Params()), Nodes: append(pureNodes, a.backward.Nodes()...), Outputs: results}, nil
}

// returnKept makes n return what each branch keeps, with fillers from the others.
func returnKept(n *engine.Node, bodies []*bodyGradient, kept [][]*engine.Tensor) ([]*engine.Tensor, error) {
	if len(slices.Concat(kept...)) == 0 {
		return nil, nil
	}
	branches := make([]*engine.Concrete, len(bodies))
	for i, a := range bodies {
		extra, err := a.forward.Extend(func() (extra []*engine.Tensor) {
			for j := range kept {
				for _, t := range kept[j] {
					if j != i {
						t = fillerLike(a.scope, t)
					}
					extra = append(extra, t)
				}
			}
			return extra
		})
		if err != nil {
			return nil, err
		}
		branches[i] = a.forward.Builder("branch", slices.Concat(a.outputs, extra)).Build()
	}
	return n.Become(control.BranchCall(nil, n.Traits().Control, n.Inputs[0], branches, n.Inputs[1:]))
}

// dropUnusedArgs removes the arguments that no function uses, so that an enclosing
// loop need not keep them, and returns the inputs that remain.
func dropUnusedArgs(functions []*engine.Builder, inputs []*engine.Tensor) []*engine.Tensor {
	used := map[engine.ID]bool{}
	for _, c := range functions {
		for _, t := range (&engine.Builder{Nodes: c.Nodes, Outputs: c.Outputs}).Free() {
			used[t.ID()] = true
		}
	}
	remaining := positions(len(inputs), func(i int) bool {
		return slices.ContainsFunc(functions, func(c *engine.Builder) bool { return used[c.Args[i].ID()] })
	})
	for _, c := range functions {
		c.Args = xslices.Pick(c.Args, remaining)
	}
	return xslices.Pick(inputs, remaining)
}

// fillerLike returns what a branch gives in place of t, which another one keeps.
// A list gets the same element type and capacity, as type inference and XLA demand.
func fillerLike(s *engine.Scope, t *engine.Tensor) *engine.Tensor {
	if t.DType() != engine.Variant {
		return engine.Zeros(s, t.Spec())
	}
	held, known := t.Held()
	if !known {
		held.DType = engine.Float32
	}
	capacity := engine.Int32Scalar(-1)
	for n, i := t.Producer(); n != nil; n, i = t.Producer() {
		if n.Op == "EmptyTensorList" && n.Inputs[1].Static() != nil {
			capacity = n.Inputs[1].Static()
		}
		if kind := n.Traits().Control; kind == opinfo.While {
			t = n.Inputs[i]
		} else if kind == opinfo.If || kind == opinfo.Case {
			t = n.Branches()[0].Results()[i]
		} else {
			break
		}
	}
	return engine.Apply(s, "EmptyTensorList", []*engine.Tensor{engine.ElementShape(held.Shape), capacity}, engine.Attr{Name: "element_dtype", Value: held.DType})
}
