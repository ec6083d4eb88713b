package lite

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// maxFoldedElements bounds the constants that specializing computes. Shapes and indices are small.
const maxFoldedElements = 256

// A graph is a function that has been specialized for the shapes of its inputs.
type graph struct {
	*engine.Concrete
	captures map[engine.ID]*engine.Tensor // by the argument that stands for each
	fixed    map[engine.ID]bool           // what depends on weights and constants alone
	// standalone says that the model will run with no TensorFlow to fall back on.
	standalone bool
}

// CheckEffects says why a function cannot be run twice, or in pieces, with nobody the wiser.
func CheckEffects(c *engine.Concrete) error {
	if c.XLA() || c.Opaque() != nil {
		return fmt.Errorf("it is compiled by XLA, or can only run whole")
	}
	for op := range c.Ops {
		def, _ := engine.OpDef(op)
		traits := opinfo.Of(op)
		harmless := traits.Effect == opinfo.Reads || traits.Control.RunsFunctions() || op == "Assert" || op == "DisableCopyOnRead" || op == "CheckNumerics"
		if def != nil && opinfo.HasState(def) && !harmless {
			return fmt.Errorf("its op %s has an effect", op)
		}
	}
	isOpaque := func(t *engine.Tensor) bool { return base.IsOpaque(t.DType()) }
	if slices.ContainsFunc(c.Args()[:c.InputCount()], isOpaque) || slices.ContainsFunc(c.Results(), isOpaque) {
		return fmt.Errorf("it takes or returns a resource or a variant")
	}
	return nil
}

func specialize(host *engine.Scope, c *engine.Concrete, inputs []engine.Spec) (*graph, error) {
	params := slices.Concat(xslices.Map(inputs, engine.Placeholder), xslices.Map(c.Captures(), (*engine.Tensor).Like))
	traced, err := engine.TraceOptions{Name: "specialized"}.Record(params, func(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
		args = slices.Clone(args)
		for i, capture := range c.Captures() {
			if capture.IsConstant() && isSmall(capture) {
				args[len(inputs)+i] = capture
			}
		}
		return (&specializer{host: host, trace: s, reads: map[engine.ID][]*engine.Tensor{}}).inline(c, args)
	})
	if err != nil {
		return nil, err
	}
	if len(traced.Captures) > 0 {
		engine.CloseAll(traced.Captures)
		return nil, fmt.Errorf("it holds %v, which is not among its arguments", engine.Specs(traced.Captures))
	}
	traced.Captures = c.Captures()
	g := &graph{Concrete: traced.Build(), captures: map[engine.ID]*engine.Tensor{}, fixed: map[engine.ID]bool{}}
	for i, capture := range c.Captures() {
		id := g.Args()[len(inputs)+i].ID()
		g.captures[id], g.fixed[id] = capture, capture.Variable() != nil || !base.IsOpaque(capture.DType())
	}
	for _, n := range g.Nodes() {
		if (n.Op == "ReadVariableOp" || n.Op == "ResourceGather" || n.IsArithmetic()) && g.areFixed(n.Inputs...) {
			for _, output := range n.Outputs {
				g.fixed[output.ID()] = true
			}
		}
	}
	return g, nil
}

func (g *graph) areFixed(tensors ...*engine.Tensor) bool {
	return all(tensors, func(t *engine.Tensor) bool { return g.fixed[t.ID()] || t.IsConstant() })
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func areConstants(tensors ...*engine.Tensor) bool { return all(tensors, (*engine.Tensor).IsConstant) }

func isSmall(t *engine.Tensor) bool {
	return t.DType().Size() > 0 && t.Shape().Known() && t.Shape().Size() <= maxFoldedElements
}

type specializer struct {
	host, trace *engine.Scope
	reads       map[engine.ID][]*engine.Tensor // by handle
}

func (s *specializer) inline(c *engine.Concrete, args []*engine.Tensor) ([]*engine.Tensor, error) {
	return c.ReplayWith(s.trace, args, s.add)
}

func (s *specializer) add(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	if err := s.host.Context().Err(); err != nil {
		return nil, err
	}
	if outputs, known := s.shortcut(n, inputs); known {
		return outputs, nil
	}
	switch control := n.Traits().Control; {
	case control == opinfo.Call && n.Function("f") != nil && n.Function("f").Opaque() == nil:
		return s.inline(n.Function("f"), inputs)
	case (control == opinfo.If || control == opinfo.Case) && inputs[0].IsConstant() && len(n.Callees()) > 0:
		if chosen, err := engine.Choose(inputs[0], control, len(n.Branches())); err == nil {
			return s.inline(n.Branches()[chosen], inputs[1:])
		}
	}
	outputs, err := n.Rerun(s.trace, inputs)
	switch {
	case err != nil:
		return nil, err
	case n.Op == "ReadVariableOp":
		s.reads[inputs[0].ID()] = outputs
	case n.IsArithmetic() && areConstants(inputs...) && all(outputs, isSmallOrUnknown) && all(inputs, isSmall):
		return s.runNow(n, inputs)
	}
	return outputs, nil
}

// isSmallOrUnknown also holds for integers whose number depends on values, as those of Where or ListDiff do.
func isSmallOrUnknown(t *engine.Tensor) bool {
	return isSmall(t) || t.DType().IsInteger() && !t.Shape().Known()
}

func (s *specializer) runNow(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	results, err := n.Rerun(s.host, xslices.Map(inputs, func(t *engine.Tensor) *engine.Tensor { return t.Borrow(nil) }))
	defer engine.CloseAll(results)
	return xslices.Map(results, (*engine.Tensor).Detach), err
}

// shortcut returns the outputs of a node that need not run.
func (s *specializer) shortcut(n *engine.Node, inputs []*engine.Tensor) (outputs []*engine.Tensor, known bool) {
	shaped := all(inputs, func(t *engine.Tensor) bool { return t.Shape().Known() })
	switch n.Op {
	case "Identity", "IdentityN", "StopGradient", "PreventGradient", "Snapshot", "PlaceholderWithDefault":
		return inputs, true
	case "DisableCopyOnRead":
		return nil, true
	case "Assert":
		if inputs[0].IsConstant() {
			holds, _ := engine.Truth(inputs[0])
			return nil, holds
		}
	case "ReadVariableOp":
		outputs, known = s.reads[inputs[0].ID()]
	case "Shape", "ShapeN":
		if shaped {
			return xslices.Map(inputs, func(t *engine.Tensor) *engine.Tensor {
				return integers(n.Type("out_type"), []int{len(t.Shape())}, t.Shape()...)
			}), true
		}
	case "ZerosLike": // A model of layers gets indices for each sample from it.
		if x := inputs[0]; isSmall(x) && (x.DType().IsFloat() || x.DType().IsInteger()) {
			return []*engine.Tensor{engine.FromBytes(x.DType(), x.Shape(), make([]byte, x.Shape().Size()*x.DType().Size()))}, true
		}
	case "Size":
		return []*engine.Tensor{integers(n.Type("out_type"), nil, inputs[0].Shape().Size())}, shaped
	case "Rank":
		return []*engine.Tensor{engine.Int32Scalar(len(inputs[0].Shape()))}, shaped
	}
	return outputs, known
}

func integers(dtype engine.DType, dims []int, values ...int) *engine.Tensor {
	if dtype == engine.Int64 {
		return engine.FromBytes(dtype, dims, base.AsBytes(values))
	}
	return engine.FromBytes(dtype, dims, int32Bytes(values))
}

func int32Bytes(values []int) []byte {
	return base.AsBytes(xslices.Map(values, func(v int) int32 { return int32(v) }))
}
