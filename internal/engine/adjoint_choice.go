package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// choiceGradient differentiates an If or Case with another. Its branches recompute
// what is pure. What came from state, such as a variable's value or a random seed,
// is kept from the forward pass, and no effect is repeated.
func choiceGradient(n *Node, s *Scope, grads []*Tensor, needs []bool, backpropagate Backpropagator) ([]*Tensor, error) {
	kind, selector, args := controlKindOf(n.Op), n.Inputs[0], n.Inputs[1:]
	seeded := positions(len(grads), func(i int) bool { return grads[i] != nil })
	wanted := positions(len(args), func(i int) bool { return needs[1+i] })
	seeds := xslices.Pick(grads, seeded)
	adjoints, err := xslices.TryMap(n.branches(), func(branch *Concrete) (*adjoint, error) {
		a, err := newAdjoint(s, branch, args)
		if err != nil {
			return nil, err
		}
		return a, a.differentiate(seeded, seeds, wanted, backpropagate)
	})
	if err != nil {
		return nil, err
	}
	flowing := positions(len(wanted), func(k int) bool {
		return slices.ContainsFunc(adjoints, func(a *adjoint) bool { return a.results[k] != nil })
	})
	if len(flowing) == 0 {
		return nil, nil
	}
	backward, err := xslices.TryMap(adjoints, func(a *adjoint) (*Concrete, error) { return a.recomputing(flowing, wanted) })
	if err != nil {
		return nil, err
	}
	kept := xslices.Map(backward, func(c *Concrete) []*Tensor { return c.free() })
	returned, err := returnKept(n, adjoints, kept)
	if err != nil {
		return nil, err
	}
	for i, c := range backward {
		adjoints[i].close()
		for j := range kept {
			if j == i {
				c.args = append(c.args, kept[j]...)
			} else {
				c.args = append(c.args, standIns(kept[j])...)
			}
		}
	}
	inputs := dropUnusedArgs(backward, slices.Concat(args, seeds, returned))
	outputs, err := choiceCall(s, kind, selector, backward, inputs).Run()
	if err != nil {
		return nil, err
	}
	results := make([]*Tensor, len(n.Inputs))
	for i, k := range flowing {
		results[1+wanted[k]] = outputs[i]
	}
	return results, nil
}

// recomputing returns the backward pass as a function of the forward arguments and
// the seeds. The outputs of stateful nodes that it needs are left free.
func (a *adjoint) recomputing(flowing, wanted []int) (*Concrete, error) {
	results, err := a.backward.within(func() []*Tensor {
		return xslices.Map(flowing, func(k int) *Tensor {
			if a.results[k] == nil {
				return a.zerosFor(wanted[k])
			}
			return a.results[k]
		})
	})
	if err != nil {
		return nil, err
	}
	pureNodes := slices.DeleteFunc(slices.Clone(a.forward.nodes), (*Node).Stateful)
	return newConcrete("branch_gradient", slices.Concat(a.forward.params, a.backward.params), append(pureNodes, a.backward.nodes...), results), nil
}

// returnKept makes n return what each branch keeps, with fillers from the others.
func returnKept(n *Node, adjoints []*adjoint, kept [][]*Tensor) ([]*Tensor, error) {
	if len(slices.Concat(kept...)) == 0 {
		return nil, nil
	}
	branches := make([]*Concrete, len(adjoints))
	for i, a := range adjoints {
		extra, err := a.forward.within(func() (extra []*Tensor) {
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
		branches[i] = newConcrete("branch", a.forward.params, a.forward.nodes, slices.Concat(a.outputs, extra))
	}
	return n.become(choiceCall(nil, controlKindOf(n.Op), n.Inputs[0], branches, n.Inputs[1:]))
}

// dropUnusedArgs removes the arguments that no function uses, so that an enclosing
// loop need not keep them, and returns the inputs that remain.
func dropUnusedArgs(functions []*Concrete, inputs []*Tensor) []*Tensor {
	used := map[*value]bool{}
	for _, c := range functions {
		for _, t := range (&definition{nodes: c.nodes, outputs: c.outputs}).free() {
			used[t.v] = true
		}
	}
	remaining := positions(len(inputs), func(i int) bool {
		return slices.ContainsFunc(functions, func(c *Concrete) bool { return used[c.args[i].v] })
	})
	for _, c := range functions {
		c.args = xslices.Pick(c.args, remaining)
	}
	return xslices.Pick(inputs, remaining)
}

// fillerLike returns what a branch gives in place of t, which another one keeps.
// A list gets the same element type and capacity, as type inference and XLA demand.
func fillerLike(s *Scope, t *Tensor) *Tensor {
	if t.DType() != Variant {
		return filler(s, t.Spec())
	}
	held, known := t.Held()
	if !known {
		held.DType = Float32
	}
	capacity := Int32Scalar(-1)
	for n, i := t.Producer(); n != nil; n, i = t.Producer() {
		if n.Op == "EmptyTensorList" && n.Inputs[1].Static() != nil {
			capacity = n.Inputs[1].Static()
		}
		if kind := controlKindOf(n.Op); kind == whileKind {
			t = n.Inputs[i]
		} else if kind == ifKind || kind == caseKind {
			t = n.branches()[0].outputs[i]
		} else {
			break
		}
	}
	return apply(s, "EmptyTensorList", []*Tensor{ElementShape(held.Shape), capacity}, Attr{"element_dtype", held.DType})
}
