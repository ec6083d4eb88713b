package engine

import "fmt"

// A guard refuses arguments that would make a kernel abort the process. It runs
// before the op does, and before the op is added to a trace, where it lets pass
// whatever is not known yet.
type guard = func(n *Node) error

// guards holds the guard of each op that needs one.
var guards = map[string]guard{}

// protect adds a check to those that the ops have.
func protect(check guard, ops ...string) {
	for _, op := range ops {
		earlier := guards[op]
		if earlier == nil {
			guards[op] = check
			continue
		}
		guards[op] = func(n *Node) error {
			if err := earlier(n); err != nil {
				return err
			}
			return check(n)
		}
	}
}

// inputName is what the op's definition calls an input that no list comes before.
func (n *Node) inputName(i int) string { return n.op.def.InputArg[i].Name }

// ranked wants some inputs to have one rank.
func ranked(rank int, inputs ...int) guard {
	return func(n *Node) error {
		for _, i := range inputs {
			if shape := n.Inputs[i].Shape(); shape != nil && len(shape) != rank {
				return fmt.Errorf("%s must have rank %d, got shape %v", n.inputName(i), rank, shape)
			}
		}
		return nil
	}
}
