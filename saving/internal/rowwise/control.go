package rowwise

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// applyControl returns the outputs of a node that calls functions or switches.
func (n *node) applyControl() (outputs []*fact, ok bool) {
	function := func(attr string) string { return n.attr(attr).GetFunc().GetName() }
	switch n.traits.Control {
	case opinfo.Call:
		return n.call(function("f"), n.inputs), true
	case opinfo.If:
		return n.choose([]string{function("else_branch"), function("then_branch")}), true
	case opinfo.Case:
		return n.choose(xslices.Map(n.attr("branches").GetList().GetFunc(), (*tfpb.NameAttrList).GetName)), true
	case opinfo.While:
		return n.loop(function("cond"), function("body")), true
	case opinfo.Switch:
		outputs = []*fact{n.inputs[0], n.inputs[0]}
		if taken, ok := n.inputs[1].constants(); ok && len(taken) == 1 {
			outputs[1-taken[0]&1] = nil
		}
		return outputs, true
	}
	if n.index.Functions[n.def.Op] != nil {
		return n.call(n.def.Op, n.inputs), true
	}
	return nil, false
}

func (a *analysis) call(name string, args []*fact) []*fact {
	function := a.index.Functions[name]
	if a.depth++; function == nil || len(args) != len(function.Signature.GetInputArg()) || a.depth > maxDepth {
		a.fail("the function %.200q is missing, is called wrongly or calls itself", name)
	}
	if a.err != nil {
		return nil
	}
	defer func() { a.depth-- }()
	given := map[string]*fact{}
	for i, arg := range function.Signature.InputArg {
		given[arg.Name] = args[i]
	}
	results := xslices.Map(function.Signature.OutputArg, func(arg *tfpb.OpDef_ArgDef) string { return function.Ret[arg.Name] })
	return a.run(function.NodeDef, given, results, true)
}

func (n *node) choose(branches []string) []*fact {
	selector, outputs := n.inputs[0], make([]*fact, len(n.outputTypes))
	if taken, ok := selector.constants(); ok && len(taken) == 1 && taken[0] >= 0 && taken[0] < len(branches) {
		branches = branches[taken[0]:][:1]
	}
	for _, branch := range branches {
		for i, result := range n.call(branch, n.inputs[1:]) {
			if i < len(outputs) {
				outputs[i] = join(outputs[i], result, n.def)
			}
		}
	}
	if !selector.shared() {
		return n.mixed(cmp.Or(selector.mixedBy, n.def))
	}
	return xslices.Map(outputs, n.named)
}

// loop widens the facts of the variables until they cover every iteration.
func (n *node) loop(cond, body string) []*fact {
	vars := slices.Clone(n.inputs)
	for changed := true; changed && n.err == nil; {
		changed = false
		for i, next := range n.call(body, xslices.Map(vars, n.named)) {
			if i >= len(vars) {
				break
			}
			if joined := join(vars[i], next, n.def); !joined.equal(vars[i]) {
				vars[i], changed = joined, true
			}
		}
	}
	vars = xslices.Map(vars, n.named)
	for _, goesOn := range n.call(cond, vars) {
		if goesOn != nil && !goesOn.shared() {
			return n.mixed(cmp.Or(goesOn.mixedBy, n.def))
		}
	}
	return vars
}
