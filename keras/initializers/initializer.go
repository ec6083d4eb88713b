package initializers

import (
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Initializer makes the first value of a weight. Equal seeds give equal values.
type Initializer interface {
	Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor
}

var registry = config.NewRegistry("initializer", "keras.initializers", []config.Class[Initializer]{
	{Value: Zeros{}, Aliases: []string{"zero"}},
	{Value: Ones{}, Aliases: []string{"one"}},
	{Value: Constant{}, Decode: decodeConstant},
	{Value: Values{}, Name: "Constant", Encode: encodeValues},
	{Value: Identity{}, Aliases: []string{"IdentityInitializer"}},
	{Value: STFT{}, Aliases: []string{"STFTInitializer"}},
	{Value: RandomNormal{}, Aliases: []string{"normal"}},
	{Value: RandomUniform{}, Aliases: []string{"uniform"}},
	{Value: TruncatedNormal{}},
	{Value: Orthogonal{}, Aliases: []string{"OrthogonalInitializer"}},
	{Value: VarianceScaling{}},
	{Value: GlorotNormal{}}, {Value: GlorotUniform{}},
	{Value: HeNormal{}}, {Value: HeUniform{}},
	{Value: LecunNormal{}}, {Value: LecunUniform{}},
}...)

// Register lets files hold an initializer of your own. Name is what Python
// calls it, and prototype is a struct whose settings have keras tags.
func Register(name string, prototype Initializer) error { return registry.Register(name, prototype) }

// initialize checks the settings and the shape, which must have a rank from
// least up, and then calls f.
func initialize[T any](settings T, shape tf.Shape, least int, f func(T) *tf.Tensor) *tf.Tensor {
	if !shape.Known() || shape.Rank() < least {
		return maths.Invalid("%T needs a known shape of at least %d axes, got %v", settings, least, shape)
	}
	return maths.With(settings, f)
}
