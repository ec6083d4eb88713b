package optimizers

import (
	"cmp"
	"iter"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Optimizer gives the state and the update of one algorithm. To write your
// own, embed [Common] in a struct that has a field LearningRate of type [Rate].
type Optimizer interface {
	// Init adds the algorithm's variables to state, and returns its update.
	// [Build] calls it on a copy that has the defaults of its tags filled in.
	Init(state *State) (Update, error)
	common() *Common
}

// Rate is a learning rate: a float64 or a [Schedule]. Nil is the optimizer's default.
type Rate interface{}

// Common holds the settings that every optimizer has. At most one kind of
// clipping may be set.
type Common struct {
	Name string `keras:"name,omitzero"`
	// WeightDecay shrinks weights by this share times the learning rate, each step.
	WeightDecay float64 `keras:"weight_decay,null,min=0"`
	// NoDecay picks variables that do not decay. Files do not hold it.
	NoDecay func(v *tf.Variable) bool `keras:"-"`

	// ClipNorm bounds the norm of each gradient, GlobalClipNorm that of all
	// together, and ClipValue each element.
	ClipNorm       float64 `keras:"clipnorm,null,min=0"`
	GlobalClipNorm float64 `keras:"global_clipnorm,null,min=0"`
	ClipValue      float64 `keras:"clipvalue,null,min=0"`

	// EMA keeps a moving average of the weights, which replaces them in
	// [Finalize], and every EMAOverwriteEvery updates if that is set.
	EMA               bool     `keras:"use_ema"`
	EMAMomentum       *float64 `keras:"ema_momentum,default=0.99,min=0,max=1"` // 0.99 by default
	EMAOverwriteEvery int      `keras:"ema_overwrite_frequency,null,min=0"`

	// LossScale is a fixed factor for [ScaleLoss], by which gradients are divided.
	LossScale float64 `keras:"loss_scale_factor,null,min=0"`
	// AccumulationSteps makes one update from the mean gradient of this many steps.
	AccumulationSteps int `keras:"gradient_accumulation_steps,null,min=2"`

	_ struct{} `keras:"decay,only=0|null,omitzero"`
	_ struct{} `keras:"jit_compile|is_legacy_optimizer,ignore"`

	state *State
}

func (c *Common) common() *Common { return c }

// Update changes the weights of a step. It is called once for each dtype.
type Update func(step *Step) error

// Step is one update of weights that share a dtype. Its tensors have that
// dtype. Gradients are already scaled and clipped.
type Step struct {
	Scope        *tf.Scope
	LearningRate *tf.Tensor
	// Number counts updates, and is 1 in the first.
	Number *tf.Tensor

	dtype   tf.DType
	count   *tf.Tensor // Number, as an integer
	weights []gradAndVar
	first   bool // of the calls that make up this update
}

// gradAndVar is a variable with its gradient.
type gradAndVar struct {
	w *tf.Variable
	g gradients.Gradient
}

// Gradients yields each weight with its gradient, which may be sparse.
func (s *Step) Gradients() iter.Seq2[*tf.Variable, gradients.Gradient] {
	return func(yield func(*tf.Variable, gradients.Gradient) bool) {
		for _, each := range s.weights {
			if !yield(each.w, each.g) {
				return
			}
		}
	}
}

func (s *Step) each(update func(w *tf.Variable, g gradient) error) error {
	for w, g := range s.Gradients() {
		if err := update(w, gradient{g}); err != nil {
			return err
		}
	}
	return nil
}

// updateInPlace undoes a side effect of gathering or scattering a variable's rows:
// from then on, TensorFlow would copy all of it for each read and each dense update.
func updateInPlace(s *tf.Scope, v *tf.Variable) error { return op.DisableCopyOnRead(s, v.Handle(s)) }

// addRows adds to rows of a variable that a dense update follows.
func (s *Step) addRows(v *tf.Variable, indices, rows *tf.Tensor) error {
	// ResourceScatterAdd does the same, but is not vectorized.
	return cmp.Or(op.ResourceScatterNdAdd(s.Scope, v.Handle(s.Scope), indices.Reshape(-1, 1), rows), updateInPlace(s.Scope, v))
}

// hasFusedOps reports whether TensorFlow's ops for a whole update serve the step. A GPU
// has none for bfloat16, and weights can move to one after a step is traced.
func (s *Step) hasFusedOps() bool { return s.dtype != tf.BFloat16 }

// fuses reports whether such an op can take a gradient as it is.
func (s *Step) fuses(g gradient) bool { return s.hasFusedOps() && !g.sparse() }

// subtract takes a change, in the form of a gradient, from a weight.
func (s *Step) subtract(w *tf.Variable, change gradient) error {
	if change.sparse() {
		return op.ResourceScatterSub(s.Scope, w.Handle(s.Scope), change.Indices, change.Values)
	}
	return w.AssignSub(s.Scope, change.Values)
}

func (s *Step) scalar(x float64) *tf.Tensor { return tf.Constant(x, s.dtype) }

// biasCorrection returns 1 - beta^Number, which corrects an average that began at zero.
func (s *Step) biasCorrection(beta float64) *tf.Tensor {
	if s.dtype == tf.BFloat16 { // which rounds 0.999 to 1, so that nothing would move
		return tf.Scalar[float32](1).Sub(tf.Scalar(float32(beta)).Pow(s.count.Cast(tf.Float32))).Cast(s.dtype)
	}
	return s.scalar(1).Sub(s.scalar(beta).Pow(s.Number))
}

// set assigns a value to a variable and returns it, or else the error.
func (s *Step) set(v *tf.Variable, value *tf.Tensor) *tf.Tensor {
	if err := v.Assign(s.Scope, value); err != nil {
		return tf.Failed(err)
	}
	return value
}

// average moves a variable toward g, keeping the share beta, and returns its new value.
func (s *Step) average(v *tf.Variable, beta float64, g gradient) *tf.Tensor {
	kept, added := v.Read(s.Scope).Mul(beta), g.Values.Mul(1-beta)
	if g.sparse() {
		return s.set(v, op.TensorScatterAdd(kept, g.Indices.Reshape(-1, 1), added))
	}
	return s.set(v, kept.Add(added))
}

// gradient adds what the built-in updates need to treat both forms alike.
type gradient struct{ gradients.Gradient }

func (g gradient) sparse() bool { return g.Indices != nil }

// with puts a function of the gradient's values in their places.
func (g gradient) with(values *tf.Tensor) gradient {
	g.Values = values
	return g
}

// rowsOf picks the rows that the gradient has from a tensor of its weight's shape.
func (g gradient) rowsOf(x *tf.Tensor) *tf.Tensor {
	if g.sparse() {
		return x.Gather(g.Indices, 0)
	}
	return x
}

func (g gradient) dense() gradient { return gradient{gradients.Gradient{Values: g.Dense()}} }

func (g gradient) squared() gradient { return g.with(g.Values.Square()) }
