package exec

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A nodeError is the failure of a native call, with the node that TensorFlow blames, or nil.
type nodeError struct {
	error
	node *engine.Node
}

func (e *nodeError) Unwrap() error { return e.error }

// explain blames a failed native call on one op, and so on the line that traced it.
// A loaded function has no lines, so there it blames the inputs that lead to the op.
func (e *Executable) explain(err error, c call) error {
	inputs := c.args[:e.InputCount()]
	general := base.OpError("call", engine.Specs(inputs), nil, err)
	located, _ := errors.AsType[*nodeError](err)
	if !e.Imported() && located != nil && located.node != nil {
		return located.node.Blame(err)
	}
	if _, native := errors.AsType[*libtf.StatusError](err); !native || base.Describe(err).Code != base.InvalidArgument {
		return general
	}
	if !e.Imported() {
		if refused, _ := graphguards.RefusedWindow(err); refused || e.XLA() {
			return general
		}
		_, found := rehearse(e.Concrete, c)
		return cmp.Or(found, general)
	}
	suspects := xslices.Range(0, len(inputs))
	if len(inputs) > 1 && e.plan != nil && e.plan.copied && !e.XLA() {
		if failed, _ := rehearse(e.plan.function, c); failed != nil {
			suspects = inputsReaching(e.plan.function, failed)
		}
	}
	return base.BlameInputs(err, xslices.Map(suspects, func(i int) engine.Spec {
		return engine.Spec{Name: e.Inputs()[i].Name, DType: inputs[i].DType(), Shape: inputs[i].Shape()}
	}))
}

var errHasEffect = errors.New("the op cannot run again")

// rehearse runs the function op by op without its effects, and returns the first node that
// fails, with its error. The single-threaded executor does not say which one did.
func rehearse(f *engine.Concrete, c call) (failed *engine.Node, err error) {
	_, err = c.each(func(args []*engine.Tensor) ([]*engine.Tensor, error) {
		return engine.Tidy(c.scope, func(s *engine.Scope) ([]*engine.Tensor, error) {
			_, err := f.ReplayWith(s, args, func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
				switch failed = n; {
				case !n.ChangesState() || n.Op == "Assert":
					return n.Rerun(s, inputs)
				case len(n.Outputs) > 0:
					return nil, errHasEffect
				}
				return nil, nil
			})
			return nil, err
		})
	})
	if err == nil || errors.Is(err, errHasEffect) {
		return nil, nil
	}
	return failed, err
}

func inputsReaching(f *engine.Concrete, target *engine.Node) []int {
	feeds := map[engine.ID]bool{}
	for _, n := range slices.Backward(f.Nodes()) {
		if n == target || slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return feeds[t.ID()] }) {
			for _, input := range n.Inputs {
				feeds[input.ID()] = true
			}
		}
	}
	return slices.DeleteFunc(xslices.Range(0, f.InputCount()), func(i int) bool { return !feeds[f.Args()[i].ID()] })
}
