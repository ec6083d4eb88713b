package bridge

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// These compile only while each type that xslices.Recast converts has the same layout in tf and in the engine.
var (
	_ = (*engine.Tensor)((*tf.Tensor)(nil))
	_ = (*engine.Variable)((*tf.Variable)(nil))
	_ = (*engine.DType)((*tf.DType)(nil))
	_ = (*engine.Shape)((*tf.Shape)(nil))
	_ = spec[tf.DType, tf.Shape](tf.Spec{})
	_ = spec[engine.DType, engine.Shape](engine.Spec{})
)

type spec[DType, Shape any] struct {
	Name  string
	DType DType
	Shape Shape
}
