package tf_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A function keeps what it computes from variables alone, until one is written.

func doubling(t *testing.T, v *tf.Variable) *tf.Function {
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{v.Read(s).Mul(2).Add(in[0])}, nil
	}, tf.FunctionOptions{})
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func callOnce(body functionBody, in ...*tf.Tensor) ([]*tf.Tensor, error) {
	f := tf.NewFunction(body, tf.FunctionOptions{})
	defer f.Close()
	return f.Call(nil, in...)
}

func TestAFunctionSeesEveryKindOfWrite(t *testing.T) {
	one := tf.Scalar[int64](1)
	traced := func(body func(s *tf.Scope, in []*tf.Tensor) error, in ...*tf.Tensor) error {
		_, err := callOnce(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return nil, body(s, in) }, in...)
		return err
	}
	for name, incrementer := range map[string]func(v *tf.Variable) func() error{
		"method": func(v *tf.Variable) func() error { return func() error { return v.AssignAdd(nil, 1) } },
		"op": func(v *tf.Variable) func() error {
			return func() error { return op.AssignAddVariableOp(nil, v.Handle(nil), one) }
		},
		"function": func(v *tf.Variable) func() error {
			return func() error { return traced(func(s *tf.Scope, _ []*tf.Tensor) error { return v.AssignAdd(s, 1) }) }
		},
		"argument": func(v *tf.Variable) func() error {
			return func() error {
				return traced(func(s *tf.Scope, in []*tf.Tensor) error { return op.AssignAddVariableOp(s, in[0], one) }, v.Handle(nil))
			}
		},
		"function that then fails": func(v *tf.Variable) func() error {
			return func() error {
				err := traced(func(s *tf.Scope, in []*tf.Tensor) error {
					return errors.Join(v.AssignAdd(s, 1), v.AssignAdd(s, in[0].Gather(v.Read(s).Add(5), 0)))
				}, tf.Ones(tf.Int64, 2))
				expect.Error(t, err, "is not in [0, 2)")
				return nil
			}
		},
		"copy of the handle": func(v *tf.Variable) func() error {
			handle := op.Identity(v.Handle(nil))
			return func() error { return op.AssignAddVariableOp(nil, handle, one) }
		},
		"handle from a function": func(v *tf.Variable) func() error {
			handles, err := callOnce(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) { return []*tf.Tensor{v.Handle(s)}, nil })
			expect.NoError(t, err)
			return func() error { return op.AssignAddVariableOp(nil, handles[0], one) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := newCounter(t)
			f := doubling(t, v)
			expectPrinted(t, "int64[] 3")(f.Call(nil, one))
			increment := incrementer(v)
			for value := 1; value < 4; value++ {
				expectPrinted(t, fmt.Sprint("int64[] ", 2*value+1))(f.Call(nil, one))
				expect.NoError(t, increment())
			}
		})
	}
}

func TestEachCallerSeesItsOwnWrite(t *testing.T) {
	v := newCounter(t)
	f := doubling(t, v)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			var last int64
			for range 200 {
				err := v.AssignAdd(nil, 1)
				out, callErr := f.Call(nil, tf.Scalar[int64](0))
				if err := errors.Join(err, callErr); err != nil {
					t.Error(err)
					return
				}
				got, _ := tf.Values[int64](out[0])
				if got[0] <= last {
					t.Errorf("got %d after %d", got[0], last)
				}
				last = got[0]
			}
		})
	}
	callers.Wait()
}
