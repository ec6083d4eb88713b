package engine

import (
	"errors"
	"regexp"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

var failedNode = regexp.MustCompile(`\{\{node ([^}]+)\}\}`)

// locate blames a failed native call on one op, and so on the line that traced it.
func (c *Concrete) locate(err error, args []*Tensor, rehearse func() error) error {
	if status, ok := errors.AsType[*libtf.StatusError](err); ok && c.imported == nil {
		if match := failedNode.FindStringSubmatch(status.Message); match != nil {
			for i, n := range c.nodes {
				if nodeName(n, i) == match[1] {
					return opError(n, err)
				}
			}
		} else if Code(status.Code) == InvalidArgument && !c.xla {
			if found := rehearse(); found != nil {
				return found
			}
		}
	}
	return opError(&Node{Op: "call", Inputs: args[:len(args)-len(c.bound)]}, err)
}

var errHasEffect = errors.New("the op cannot run again")

// rehearse runs the function op by op without its effects, and returns the error of
// the first that fails. The single-threaded executor does not say which one did.
func (c *Concrete) rehearse(s *Scope, args []*Tensor) error {
	_, err := Tidy(s, func(s *Scope) ([]*Tensor, error) {
		_, err := c.replayWith(s, args, func(n *Node, inputs []*Tensor) ([]*Tensor, error) {
			switch {
			case !n.ChangesState() || n.Op == "Assert":
				return n.Rerun(s, inputs)
			case len(n.Outputs) > 0:
				return nil, errHasEffect
			}
			return nil, nil
		})
		return nil, err
	})
	if errors.Is(err, errHasEffect) {
		return nil
	}
	return err
}
