package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/tf"
)

// Recompute calls f without keeping the tensors that it makes on the way: the
// backward pass computes them again. That trades time for memory.
//
// The second run sees the variables' values and the random numbers of the first,
// and repeats no assignment. For that, f may not use variables or random numbers
// inside a condition or loop; read them before it.
func Recompute(s *tf.Scope, f *tf.Function, inputs ...*tf.Tensor) ([]*tf.Tensor, error) {
	taped := engine.ScopeOf((*engine.Scope)(s), bridge.Unwrap(inputs))
	function, err := (*exec.Function)(f).For(bridge.Unwrap(inputs))
	if err != nil {
		return nil, err
	}
	if err := function.Check(bridge.Unwrap(inputs)); err != nil {
		return nil, err
	}
	args := slices.Concat(bridge.Unwrap(inputs), function.Captures())
	made, err := engine.Tidy(taped.WithoutTapes(), func(s *engine.Scope) ([]*engine.Tensor, error) {
		var kept []*engine.Tensor
		outputs, err := function.ReplayWith(s, borrowIn(s, args), func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
			if n.Stateful() && len(n.Callees()) > 0 {
				return nil, tf.Errorf(tf.Unimplemented, "a recomputed function cannot use state inside %s: read variables and draw random numbers before it", n.Op)
			}
			outputs, err := n.Rerun(s, inputs)
			if n.Stateful() {
				kept = append(kept, outputs...)
			}
			return outputs, err
		})
		return append(outputs, kept...), err
	})
	if err != nil {
		return nil, err
	}
	defer engine.CloseAll(made)
	count := len(function.Outputs())
	joined, err := join(taped, &engine.Node{Op: "a recomputed function"}, slices.Concat(args, made[count:]), made[:count], recomputeRule(function, len(args)))
	return bridge.Wrap(joined), err
}

// recomputeRule is the rule of a call whose inputs are the function's arguments,
// and then the outputs of its stateful ops.
func recomputeRule(function *exec.Executable, argCount int) Rule {
	return func(b *Backward) tensors {
		var seeds []*engine.Tensor
		for _, g := range b.grads {
			if g != nil {
				seeds = append(seeds, (*engine.Tensor)(g))
			}
		}
		tape := engine.NewTape(b.scope)
		defer tape.Close()
		// Passing the inputs through one op with the gradients delays the second run
		// until they exist, and keeps the optimizer from merging it with the first.
		all := slices.Concat(b.inputs, seeds)
		inputs := engine.Call{Op: "IdentityN", Scope: b.scope, Inputs: all, Lists: []int{len(all)}}.Fixed(len(all))
		args, kept := inputs[:argCount], inputs[argCount:]
		for i, input := range b.inputs[:argCount] {
			if input.DType() == engine.Resource {
				args[i] = input
			}
		}
		outputs, err := function.ReplayWith(tape.Scope(), args, func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
			if !n.Stateful() {
				return n.Rerun(tape.Scope(), inputs)
			}
			outputs := kept[:len(n.Outputs)]
			kept = kept[len(outputs):]
			return join(tape.Scope(), n, inputs, outputs, func(b *Backward) tensors {
				rule, err := ruleFor(n)
				if err != nil {
					return tensors{tf.Failed(err)}
				}
				if rule == nil {
					return nil
				}
				return rule(b)
			})
		})
		if err != nil {
			return tensors{tf.Failed(err)}
		}
		return b.passBack(tape, outputs, args)
	}
}

// passBack returns the gradients of the needed inputs, for which args stand in a
// computation that the tape recorded and whose outputs stand for the op's.
func (b *Backward) passBack(tape *engine.Tape, outputs, args []*engine.Tensor) tensors {
	var targets, seeds, sources []*engine.Tensor
	for i, output := range outputs {
		if b.HasGrad(i) {
			targets, seeds = append(targets, output), append(seeds, (*engine.Tensor)(b.Grad(i)))
		}
	}
	for i, arg := range args {
		if b.Needs(i) {
			sources = append(sources, arg)
		}
	}
	grads, err := denseGradients(tape, targets, seeds, sources)
	if err != nil {
		return tensors{tf.Failed(err)}
	}
	results := make(tensors, len(args))
	for i := range args {
		if b.Needs(i) {
			results[i], grads = (*tf.Tensor)(grads[0]), grads[1:]
		}
	}
	return results
}
