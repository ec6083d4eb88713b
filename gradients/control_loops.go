package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/control"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A loopBodyGradient differentiates a While with another that runs as many times. The
// forward loop pushes what the backward pass needs onto lists, which that one pops.
type loopBodyGradient struct {
	*bodyGradient
	node    *engine.Node
	carried []int // the loop's variables that a gradient flows through

	step *engine.Concrete // seeds, then kept values and invariants, to the parts of each gradient
	// For each of carried, how many outputs of step it has: 2 for an index and an
	// item of a list.
	parts      []int
	kept       []*engine.Tensor // values of the forward body that differ between iterations
	invariants []*engine.Tensor // inputs of the node
}

func loopGradient(n *engine.Node, s *engine.Scope, grads []*engine.Tensor, needs []bool) ([]*engine.Tensor, error) {
	a, err := newBodyGradient(s, n.Function("body"), n.Outputs)
	if err != nil {
		return nil, err
	}
	l := &loopBodyGradient{bodyGradient: a, node: n}
	if l.findCarried(grads, needs); len(l.carried) == 0 {
		return nil, nil
	}
	changing := slices.DeleteFunc(slices.Clone(l.carried), l.invariant)
	if err := a.differentiate(changing, xslices.Pick(n.Outputs, changing), l.carried); err != nil {
		return nil, err
	}
	if err := l.buildStep(); err != nil {
		return nil, err
	}
	init := xslices.Map(l.carried, func(i int) *engine.Tensor {
		if grads[i] != nil {
			return grads[i]
		}
		if l.invariant(i) {
			return zeroGradient(n.Inputs[i].Borrow(s))
		}
		return zeroGradient(n.Outputs[i].Borrow(s))
	})
	if err := engine.FirstError(init); err != nil {
		return nil, err
	}
	shapes := xslices.Map(init, (*engine.Tensor).Shape)
	for k, i := range l.carried {
		if n.Outputs[i].DType() != engine.Resource {
			shapes[k] = base.Widen(shapes[k], n.Outputs[i].Shape())
		}
	}
	count, lists, err := l.keepInLists()
	if err != nil {
		return nil, err
	}
	a.close()
	final, err := control.While(s, control.Loop{
		Init: append(init, lists...), Shapes: append(shapes, xslices.Map(lists, (*engine.Tensor).Shape)...), Limit: count, Body: l.backwardBody,
	})
	if err != nil {
		return nil, err
	}
	results := make([]*engine.Tensor, len(needs))
	for k, i := range l.carried {
		results[i] = final[k]
	}
	return results, nil
}

// invariant reports whether the body returns a variable as it came.
func (l *loopBodyGradient) invariant(i int) bool {
	return l.outputs[i].Origin() == l.forward.Params()[i].ID()
}

// findCarried finds the variables that, after any number of iterations, both depend
// on a needed input and affect an output that has a gradient.
func (l *loopBodyGradient) findCarried(grads []*engine.Tensor, needs []bool) {
	params, nodes := l.forward.Params(), l.forward.Nodes()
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
		reached := reachable(nodes, xslices.Pick(params, members))
		return func(i int) bool { return reached[l.outputs[i].ID()] }
	})
	useful := closure(func(i int) bool { return grads[i] != nil }, func(members []int) func(int) bool {
		feeding := feeding(nodes, xslices.Pick(l.outputs, members))
		return func(i int) bool { return feeding[params[i].ID()] }
	})
	l.carried = slices.DeleteFunc(active, func(i int) bool { return !slices.Contains(useful, i) })
}

// feeding returns the differentiable values that the targets depend on.
func feeding(nodes []*engine.Node, targets []*engine.Tensor) map[engine.ID]bool {
	found := map[engine.ID]bool{}
	add := func(tensors []*engine.Tensor) {
		for _, t := range tensors {
			found[t.ID()] = base.IsDifferentiable(t.DType())
		}
	}
	add(targets)
	for _, n := range slices.Backward(nodes) {
		if slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return found[t.ID()] }) {
			add(n.Inputs)
		}
	}
	return found
}

func (l *loopBodyGradient) buildStep() error {
	outputs, err := l.backward.Extend(func() (outputs []*engine.Tensor) {
		for k, i := range l.carried {
			parts := l.partsOf(l.results[k], i)
			outputs, l.parts = append(outputs, parts...), append(l.parts, len(parts))
		}
		return outputs
	})
	if err != nil {
		return err
	}
	step := l.backward.Builder("loop_gradient", outputs)
	var unchanging []*engine.Tensor
	for _, t := range step.Free() {
		i := slices.IndexFunc(l.forward.Params(), func(param *engine.Tensor) bool { return param.ID() == t.Origin() })
		if i >= 0 && l.invariant(i) {
			unchanging, l.invariants = append(unchanging, t), append(l.invariants, l.node.Inputs[i])
		} else if !t.IsConstant() {
			l.kept = append(l.kept, t)
		}
	}
	step.Args = slices.Concat(step.Args, l.kept, unchanging)
	l.step = step.Build()
	return nil
}

// partsOf returns what the step gives for variable i. A list with one item set
// is given as that index and item, since adding whole lists on every iteration
// would take time in the square of their length.
func (l *loopBodyGradient) partsOf(gradient *engine.Tensor, i int) []*engine.Tensor {
	switch {
	case gradient == nil && l.invariant(i):
		return nil
	case gradient == nil:
		return []*engine.Tensor{l.zerosFor(i)}
	}
	if set, _ := gradient.Producer(); l.invariant(i) && set != nil && set.Op == "TensorListSetItem" {
		if blank, _ := set.Inputs[0].Producer(); blank != nil && blank.Op == "TensorListReserve" {
			return set.Inputs[1:]
		}
	}
	return []*engine.Tensor{gradient}
}

// keepInLists rewrites the forward loop to count its iterations and to keep values.
func (l *loopBodyGradient) keepInLists() (count *engine.Tensor, lists []*engine.Tensor, err error) {
	n, cond := l.node, l.node.Function("cond")
	if err := cond.Opaque(); err != nil {
		return nil, nil, err
	}
	capacity := engine.Int32Scalar(-1)
	if n.Attr(engine.LoopLayoutAttr) != nil {
		capacity = n.Inputs[1]
	}
	inputs, err := n.InsertBefore(func() []*engine.Tensor {
		return append([]*engine.Tensor{engine.Int32Scalar(0)}, xslices.Map(l.kept, func(t *engine.Tensor) *engine.Tensor {
			return engine.Apply(l.scope, "EmptyTensorList", []*engine.Tensor{engine.ElementShape(t.Shape()), capacity}, engine.Attr{Name: "element_dtype", Value: t.DType()})
		})...)
	})
	if err != nil {
		return nil, nil, err
	}
	params := xslices.Map(inputs, (*engine.Tensor).Like)
	l.forward.AddParams(params)
	outputs, err := l.forward.Extend(func() []*engine.Tensor {
		outputs := []*engine.Tensor{engine.Apply(l.scope, "AddV2", []*engine.Tensor{params[0], engine.Int32Scalar(1)})}
		for k, t := range l.kept {
			outputs = append(outputs, engine.Apply(l.scope, "TensorListPushBack", []*engine.Tensor{params[1+k], t}))
		}
		return outputs
	})
	if err != nil {
		return nil, nil, err
	}
	widerCond := cond.Edit()
	widerCond.Args = append(widerCond.Args, xslices.Map(inputs, (*engine.Tensor).Like)...)
	call := control.LoopCall(nil, widerCond.Build(), l.forward.Builder("loop_body", slices.Concat(l.outputs, outputs)).Build(), slices.Concat(n.Inputs, inputs))
	call.Attrs = slices.DeleteFunc(call.Attrs, func(a engine.Attr) bool {
		return a.Name == engine.LoopLayoutAttr && n.Attr(engine.LoopLayoutAttr) == nil
	})
	extra, err := n.Become(call)
	if err != nil {
		return nil, nil, err
	}
	return extra[0], extra[1:], nil
}

func (l *loopBodyGradient) backwardBody(s *engine.Scope, _ *engine.Tensor, vars []*engine.Tensor) []*engine.Tensor {
	var args []*engine.Tensor
	for k, i := range l.carried {
		if !l.invariant(i) {
			args = append(args, vars[k])
		}
	}
	for k, t := range l.kept {
		list := &vars[len(l.carried)+k]
		popped := engine.Call{Op: "TensorListPopBack", Scope: s, Inputs: []*engine.Tensor{*list, engine.ElementShape(t.Shape())}, Attrs: []engine.Attr{{Name: "element_dtype", Value: t.DType()}}}.Fixed(2)
		*list, args = popped[0], append(args, popped[1])
	}
	outputs, err := l.step.Replay(s, append(args, l.invariants...))
	if err != nil {
		return []*engine.Tensor{engine.Failed(err)}
	}
	for k, i := range l.carried {
		parts := outputs[:l.parts[k]]
		outputs = outputs[len(parts):]
		switch {
		case len(parts) == 2:
			index, item := parts[0], parts[1]
			earlier := engine.Apply(s, "TensorListGetItem", []*engine.Tensor{vars[k], index, engine.Apply(s, "Shape", parts[1:])}, engine.Attr{Name: "element_dtype", Value: item.DType()})
			vars[k] = engine.Apply(s, "TensorListSetItem", []*engine.Tensor{vars[k], index, addTerms(s, earlier, item)})
		case len(parts) == 1 && l.invariant(i):
			vars[k] = addTerms(s, vars[k], parts[0])
		case len(parts) == 1:
			vars[k] = parts[0]
		}
	}
	return vars
}

func addTerms(s *engine.Scope, terms ...*engine.Tensor) *engine.Tensor {
	return engine.Call{Op: "AddN", Scope: s, Inputs: terms, Lists: []int{len(terms)}}.One()
}
