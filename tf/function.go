package tf

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Function is Go code that is traced into a TensorFlow graph, which then runs in
// one native call. It is safe for concurrent use.
//
// Its body runs once for each kind of input, on symbolic tensors, so Go's own
// conditions, loops and side effects happen only then: use [Cond] and [While] for
// those that depend on values. Tensors that the body takes from outside become
// constants. Variables stay live, and are read and assigned in program order.
type Function exec.Function

// FunctionOptions configures [NewFunction].
type FunctionOptions struct {
	// Name appears in errors and exported models.
	Name string
	// Inputs, if not nil, declares what the function takes. It is then traced once,
	// and any dimension that is [Unknown] here may vary between calls.
	Inputs []Spec
	// XLA compiles the function with XLA. Strings, and ops that XLA lacks, are then an error.
	XLA bool
	// MaxTraces bounds how many combinations of input types and shapes are traced
	// when Inputs is nil. One more is an error. The default is 32.
	MaxTraces int
}

// NewFunction returns a function that traces body when it is first called.
func NewFunction(body func(s *Scope, inputs []*Tensor) ([]*Tensor, error), options FunctionOptions) *Function {
	var traced engine.Body
	if body != nil {
		traced = func(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
			if options.XLA && slices.ContainsFunc(inputs, func(x *engine.Tensor) bool { return (*Tensor)(x).DType() == String }) {
				// TensorFlow aborts if a shape depends on one.
				return nil, Errorf(InvalidArgument, "XLA cannot compile a function that takes strings")
			}
			outputs, err := body((*Scope)(s), xslices.Recast[*Tensor](inputs))
			return coreTensors(outputs), err
		}
	}
	return (*Function)(exec.NewFunction(traced, exec.FunctionOptions{
		Name: options.Name, Inputs: xslices.Recast[engine.Spec](options.Inputs), XLA: options.XLA, MaxTraces: options.MaxTraces,
	}))
}

// Call runs the function. In a trace it becomes part of that trace, and a tape
// sees its ops. The results outlive the context of s.
func (f *Function) Call(s *Scope, inputs ...*Tensor) ([]*Tensor, error) {
	return publicTensors((*exec.Function)(f).Call(s.core(), coreTensors(inputs)))
}

// Trace traces the function now, so that a mistake in its body shows before any call, and
// returns what it would give for such inputs. Later calls on them use that trace. If
// [FunctionOptions] declares the inputs, give none.
func (f *Function) Trace(inputs ...Spec) (outputs []Spec, err error) {
	core := (*exec.Function)(f)
	if f != nil && len(inputs) > 0 && core.Options().Inputs != nil {
		return nil, Errorf(InvalidArgument, "%s declares its inputs, so Trace takes none", core.Options().Name)
	}
	traced, err := core.Trace(xslices.Recast[engine.Spec](inputs))
	if err != nil {
		return nil, err
	}
	return xslices.Map(traced.Outputs(), func(spec engine.Spec) Spec {
		return Spec{DType: DType(spec.DType), Shape: Shape(slices.Clone(spec.Shape))}
	}), nil
}

// Close frees the function's graphs now. Running calls finish, and later ones
// fail. It always returns nil.
func (f *Function) Close() error {
	(*exec.Function)(f).Close()
	return nil
}
