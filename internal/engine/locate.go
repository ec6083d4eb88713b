package engine

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/engine/windowguard"
)

var failedNode = regexp.MustCompile(`\{\{node ([^}]+)\}\}`)

// locate blames a failed native call on one op, and so on the line that traced it.
func (c *Concrete) locate(err error, args []*Tensor, rehearse func() error) error {
	if status, ok := errors.AsType[*libtf.StatusError](err); ok && c.imported == nil {
		if match := failedNode.FindStringSubmatch(status.Message); match != nil {
			for i, n := range c.nodes {
				if name, _, _ := strings.Cut(match[1], "/"); nodeName(n, i) == name { // its guard is named after it
					return opError(n, err)
				}
			}
		} else if refused, _ := windowguard.Refused(err); Code(status.Code) == InvalidArgument && !c.xla && !refused {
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
