package activations

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Activation is a function of a layer's output.
type Activation interface {
	Apply(x *tf.Tensor) *tf.Tensor
}

// Function is a built-in activation, by its name in Keras.
type Function string

// The built-in activations. Those that work along an axis take the last.
const (
	CELU          Function = "celu"
	ELU           Function = "elu"
	Exponential   Function = "exponential"
	GELU          Function = "gelu"
	GLU           Function = "glu"
	HardShrink    Function = "hard_shrink"
	HardSigmoid   Function = "hard_sigmoid"
	HardSiLU      Function = "hard_silu"
	HardTanh      Function = "hard_tanh"
	LeakyReLU     Function = "leaky_relu"
	Linear        Function = "linear"
	LogSigmoid    Function = "log_sigmoid"
	LogSoftmax    Function = "log_softmax"
	Mish          Function = "mish"
	ReLU          Function = "relu"
	ReLU6         Function = "relu6"
	SELU          Function = "selu"
	Sigmoid       Function = "sigmoid"
	SiLU          Function = "silu"
	Softmax       Function = "softmax"
	Softplus      Function = "softplus"
	SoftShrink    Function = "soft_shrink"
	Softsign      Function = "softsign"
	Sparsemax     Function = "sparsemax"
	SparsePlus    Function = "sparse_plus"
	SparseSigmoid Function = "sparse_sigmoid"
	Squareplus    Function = "squareplus"
	Tanh          Function = "tanh"
	TanhShrink    Function = "tanh_shrink"
)

// Apply computes the function.
func (f Function) Apply(x *tf.Tensor) *tf.Tensor {
	formula, ok := formulas[f]
	if !ok {
		return maths.Invalid("unknown activation %q; the activations are %v", string(f), functions())
	}
	if x.Err() != nil {
		return tf.Failed(x.Err())
	}
	return formula(x)
}

// Threshold keeps what is above Threshold and gives Default elsewhere. Keras
// has no config for it, so Python needs a class of this name to load it.
type Threshold struct {
	_ compat.Growable

	Threshold float64 `keras:"threshold"`
	Default   float64 `keras:"default_value"`
}

// Apply computes the function.
func (t Threshold) Apply(x *tf.Tensor) *tf.Tensor {
	return tf.Where(x.Greater(t.Threshold), x, t.Default)
}

func functions() []Function { return slices.Sorted(maps.Keys(formulas)) }

var registry = newRegistry()

func newRegistry() *config.Registry[Activation] {
	aliases := map[Function][]string{SiLU: {"swish"}, HardSiLU: {"hard_swish"}, Softmax: {"softmax_v2"}}
	r := config.NewRegistry("activation", "keras.activations", config.Class[Activation]{Value: Threshold{}})
	for _, f := range functions() {
		r.Add(config.Class[Activation]{Name: string(f), Value: f, Function: true, Aliases: aliases[f]})
	}
	return r
}

// Register lets files hold an activation of your own. Name is what Python
// calls it, and prototype is a struct whose settings have keras tags.
func Register(name string, prototype Activation) error { return registry.Register(name, prototype) }
