package engine

import (
	"slices"
)

// CountDown calls a function that has no results, and whose first input is an int32
// scalar, with that input going from its value down to 1. A light function makes all
// those calls in one crossing of cgo. The scope must have no trace and no tape.
func (c *Concrete) CountDown(s *Scope, inputs []*Tensor) error {
	if err := c.Check(inputs); err != nil {
		return err
	}
	if c.mayAbortOn(inputs) || s.timesOpsOf(c) {
		return eachCount(inputs, func(inputs []*Tensor) error {
			_, err := c.Call(s, inputs)
			return err
		})
	}
	args := slices.Concat(inputs, c.bound)
	_, err := c.runNatively(s, args, true)
	if err == nil {
		return nil
	}
	return c.locate(err, args, func() error {
		return eachCount(args, func(args []*Tensor) error { return c.rehearse(s, args) })
	})
}

// eachCount calls f with the first of args going from its value down to 1.
func eachCount(args []*Tensor, f func(args []*Tensor) error) (err error) {
	from, _ := args[0].Ints()
	args = slices.Clone(args)
	for count := from[0]; count > 0 && err == nil; count-- {
		args[0] = Int32Scalar(count)
		err = f(args)
	}
	return err
}
