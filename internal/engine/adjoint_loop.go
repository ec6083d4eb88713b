package engine

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A loopAdjoint differentiates a While with another that runs as many times. The
// forward loop pushes what the backward pass needs onto lists, which that one pops.
type loopAdjoint struct {
	*adjoint
	node    *Node
	carried []int // the loop's variables that a gradient flows through

	step *Concrete // seeds, then kept values and invariants, to the parts of each gradient
	// For each of carried, how many outputs of step it has: 2 for an index and an
	// item of a list.
	parts      []int
	kept       []*Tensor // values of the forward body that differ between iterations
	invariants []*Tensor // inputs of the node
}

func loopGradient(n *Node, s *Scope, grads []*Tensor, needs []bool, backpropagate Backpropagator) ([]*Tensor, error) {
	a, err := newAdjoint(s, n.function("body"), n.Outputs)
	if err != nil {
		return nil, err
	}
	l := &loopAdjoint{adjoint: a, node: n}
	if l.findCarried(grads, needs); len(l.carried) == 0 {
		return nil, nil
	}
	changing := slices.DeleteFunc(slices.Clone(l.carried), l.invariant)
	if err := a.differentiate(changing, xslices.Pick(n.Outputs, changing), l.carried, backpropagate); err != nil {
		return nil, err
	}
	if err := l.buildStep(); err != nil {
		return nil, err
	}
	init := xslices.Map(l.carried, func(i int) *Tensor {
		if grads[i] != nil {
			return grads[i]
		}
		if l.invariant(i) {
			return ZeroGradient(n.Inputs[i].Borrow(s))
		}
		return ZeroGradient(n.Outputs[i].Borrow(s))
	})
	if err := FirstError(init); err != nil {
		return nil, err
	}
	shapes := xslices.Map(init, (*Tensor).Shape)
	for k, i := range l.carried {
		if n.Outputs[i].DType() != Resource {
			shapes[k] = shapes[k].widen(n.Outputs[i].Shape())
		}
	}
	count, lists, err := l.keepInLists()
	if err != nil {
		return nil, err
	}
	a.close()
	final, err := While(s, Loop{
		Init: append(init, lists...), Shapes: append(shapes, xslices.Map(lists, (*Tensor).Shape)...), Limit: count, Body: l.backwardBody,
	})
	if err != nil {
		return nil, err
	}
	results := make([]*Tensor, len(needs))
	for k, i := range l.carried {
		results[i] = final[k]
	}
	return results, nil
}

// invariant reports whether the body returns a variable as it came.
func (l *loopAdjoint) invariant(i int) bool { return origin(l.outputs[i].v) == l.forward.params[i].v }

// findCarried finds the variables that, after any number of iterations, both depend
// on a needed input and affect an output that has a gradient.
func (l *loopAdjoint) findCarried(grads []*Tensor, needs []bool) {
	params, nodes := l.forward.params, l.forward.nodes
	closure := func(start func(i int) bool, next func(members []int) func(i int) bool) []int {
		members := positions(len(params), start)
		for {
			joins := next(members)
			grown := positions(len(params), func(i int) bool { return slices.Contains(members, i) || joins(i) })
			if len(grown) == len(members) {
				return members
			}
			members = grown
		}
	}
	active := closure(func(i int) bool { return needs[i] }, func(members []int) func(int) bool {
		reached := Reachable(nodes, xslices.Pick(params, members))
		return func(i int) bool { return reached[l.outputs[i].ID()] }
	})
	useful := closure(func(i int) bool { return grads[i] != nil }, func(members []int) func(int) bool {
		feeding := feeding(nodes, xslices.Pick(l.outputs, members))
		return func(i int) bool { return feeding[params[i].v] }
	})
	l.carried = slices.DeleteFunc(active, func(i int) bool { return !slices.Contains(useful, i) })
}

// feeding returns the differentiable values that the targets depend on.
func feeding(nodes []*Node, targets []*Tensor) map[*value]bool {
	found := map[*value]bool{}
	add := func(tensors []*Tensor) {
		for _, t := range tensors {
			found[t.v] = t.v.dtype.Differentiable()
		}
	}
	add(targets)
	for _, n := range slices.Backward(nodes) {
		if slices.ContainsFunc(n.Outputs, func(t *Tensor) bool { return found[t.v] }) {
			add(n.Inputs)
		}
	}
	return found
}

func (l *loopAdjoint) buildStep() error {
	outputs, err := l.backward.within(func() (outputs []*Tensor) {
		for k, i := range l.carried {
			parts := l.partsOf(l.results[k], i)
			outputs, l.parts = append(outputs, parts...), append(l.parts, len(parts))
		}
		return outputs
	})
	if err != nil {
		return err
	}
	l.step = newConcrete("loop_gradient", l.backward.params, l.backward.nodes, outputs)
	var unchanging []*Tensor
	for _, t := range l.step.free() {
		i := slices.IndexFunc(l.forward.params, func(param *Tensor) bool { return param.v == origin(t.v) })
		if i >= 0 && l.invariant(i) {
			unchanging, l.invariants = append(unchanging, t), append(l.invariants, l.node.Inputs[i])
		} else if !t.isConstant() {
			l.kept = append(l.kept, t)
		}
	}
	l.step.args = slices.Concat(l.step.args, l.kept, unchanging)
	return nil
}

// partsOf returns what the step gives for variable i. A list with one item set
// is given as that index and item, since adding whole lists on every iteration
// would take time in the square of their length.
func (l *loopAdjoint) partsOf(gradient *Tensor, i int) []*Tensor {
	switch {
	case gradient == nil && l.invariant(i):
		return nil
	case gradient == nil:
		return []*Tensor{l.zerosFor(i)}
	}
	if set, _ := gradient.Producer(); l.invariant(i) && set != nil && set.Op == "TensorListSetItem" {
		if blank, _ := set.Inputs[0].Producer(); blank != nil && blank.Op == "TensorListReserve" {
			return set.Inputs[1:]
		}
	}
	return []*Tensor{gradient}
}

// keepInLists rewrites the forward loop to count its iterations and to keep values.
func (l *loopAdjoint) keepInLists() (count *Tensor, lists []*Tensor, err error) {
	n, cond := l.node, l.node.function("cond")
	if err := cond.opaque(); err != nil {
		return nil, nil, err
	}
	capacity := Int32Scalar(-1)
	if n.Attr(loopLayoutAttr) != nil {
		capacity = n.Inputs[1]
	}
	home := n.Outputs[0].v.graph
	before := len(home.nodes)
	inputs, err := home.within(func() []*Tensor {
		return append([]*Tensor{Int32Scalar(0)}, xslices.Map(l.kept, func(t *Tensor) *Tensor {
			return apply(l.scope, "EmptyTensorList", []*Tensor{ElementShape(t.Shape()), capacity}, Attr{"element_dtype", t.DType()})
		})...)
	})
	if err != nil {
		return nil, nil, err
	}
	added := slices.Clone(home.nodes[before:])
	home.nodes = slices.Insert(home.nodes[:before], slices.Index(home.nodes, n), added...)

	params := standIns(inputs)
	for _, param := range params {
		param.v.graph = l.forward
	}
	outputs, err := l.forward.within(func() []*Tensor {
		outputs := []*Tensor{apply(l.scope, "AddV2", []*Tensor{params[0], Int32Scalar(1)})}
		for k, t := range l.kept {
			outputs = append(outputs, apply(l.scope, "TensorListPushBack", []*Tensor{params[1+k], t}))
		}
		return outputs
	})
	if err != nil {
		return nil, nil, err
	}
	call := loopCall(nil,
		newConcrete("loop_condition", slices.Concat(cond.args, standIns(inputs)), cond.nodes, cond.outputs),
		newConcrete("loop_body", slices.Concat(l.forward.params, params), l.forward.nodes, slices.Concat(l.outputs, outputs)),
		slices.Concat(n.Inputs, inputs))
	call.Attrs = slices.DeleteFunc(call.Attrs, func(a Attr) bool { return a.Name == loopLayoutAttr && n.Attr(loopLayoutAttr) == nil })
	extra, err := n.become(call)
	if err != nil {
		return nil, nil, err
	}
	return extra[0], extra[1:], nil
}

func (l *loopAdjoint) backwardBody(s *Scope, _ *Tensor, vars []*Tensor) []*Tensor {
	var args []*Tensor
	for k, i := range l.carried {
		if !l.invariant(i) {
			args = append(args, vars[k])
		}
	}
	for k, t := range l.kept {
		list := &vars[len(l.carried)+k]
		popped := Call{Op: "TensorListPopBack", Scope: s, Inputs: []*Tensor{*list, ElementShape(t.Shape())}, Attrs: []Attr{{"element_dtype", t.DType()}}}.Fixed(2)
		*list, args = popped[0], append(args, popped[1])
	}
	outputs, err := l.step.replay(s, append(args, l.invariants...))
	if err != nil {
		return []*Tensor{Failed(err)}
	}
	for k, i := range l.carried {
		parts := outputs[:l.parts[k]]
		outputs = outputs[len(parts):]
		switch {
		case len(parts) == 2:
			index, item := parts[0], parts[1]
			earlier := apply(s, "TensorListGetItem", []*Tensor{vars[k], index, apply(s, "Shape", parts[1:])}, Attr{"element_dtype", item.DType()})
			vars[k] = apply(s, "TensorListSetItem", []*Tensor{vars[k], index, addTerms(s, earlier, item)})
		case len(parts) == 1 && l.invariant(i):
			vars[k] = addTerms(s, vars[k], parts[0])
		case len(parts) == 1:
			vars[k] = parts[0]
		}
	}
	return vars
}

func addTerms(s *Scope, terms ...*Tensor) *Tensor {
	return Call{Op: "AddN", Scope: s, Inputs: terms, Lists: []int{len(terms)}}.One()
}
