package exec

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/lite"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// An Engine mirrors saving.Engine, which documents the values.
type Engine int

// The engines.
const (
	Auto Engine = iota
	TensorFlow
	LiteRT
)

// Inference holds the settings of a function that predicts.
type Inference struct {
	Engine Engine
	Int8   bool
}

// Infer lets the function run on LiteRT. The settings must be final by its first call, after which this has no effect.
func (e *Executable) Infer(settings *Inference) { e.inference.CompareAndSwap(nil, settings) }

// onLiteRT calls use with the function's LiteRT route and a held call, or says why there is none.
func (e *Executable) onLiteRT(s *engine.Scope, inputs []*engine.Tensor, use func(*liteRoute, call) error) error {
	if err := e.Check(inputs); err != nil {
		return err
	}
	c := call{scope: s, args: slices.Concat(inputs, e.Captures())}
	held := slices.DeleteFunc(slices.Clone(c.args), (*engine.Tensor).IsSymbolic)
	if err := engine.HoldAll(held); err != nil {
		return err
	}
	defer engine.ReleaseAll(held)
	p := e.planned()
	if p == nil {
		return errClosed()
	}
	if kernels, ok := p.prepared(recurrentOrder).runner.(*withKernels); ok {
		var stop func() bool
		p = kernels.fused
		c, stop = kernels.withTicket(c)
		defer stop()
	}
	r := p.prepared(liteOrder)
	if r.runner == nil {
		return errors.New(r.refusal)
	}
	return use(r.runner.(*liteRoute), c)
}

// Compile does now what later calls on inputs of these shapes would, which may be placeholders.
// Its error says why nothing runs on LiteRT.
func (e *Executable) Compile(s *engine.Scope, inputs []*engine.Tensor) (placement lite.Placement, err error) {
	err = e.onLiteRT(s, inputs, func(r *liteRoute, c call) error {
		shape, err := r.acquire(c, true)
		if shape != nil {
			placement = shape.placement
		}
		if err == nil {
			r.release(shape, false)
		}
		return err
	})
	return placement, err
}

// TryLiteRT makes a call if the LiteRT route takes it, for a caller that has another way to make it.
func (e *Executable) TryLiteRT(s *engine.Scope, inputs []*engine.Tensor) (outputs []*engine.Tensor, took bool) {
	err := e.onLiteRT(s, inputs, func(r *liteRoute, c call) (err error) {
		outputs, err = r.run(c)
		return err
	})
	return outputs, err == nil
}

// Lower returns the whole function as a model, with the weights of one step. See [lite.Export].
func (e *Executable) Lower(s *engine.Scope, key string, inputs, outputs []engine.Spec, int8 bool) (*tflite.Model, error) {
	if err := engine.HoldAll(e.Captures()); err != nil {
		return nil, err
	}
	defer engine.ReleaseAll(e.Captures())
	defer e.VariableLock().RLock().Unlock()
	return lite.Export(s, e.Concrete, key, inputs, outputs, int8)
}
