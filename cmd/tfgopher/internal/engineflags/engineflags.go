// Package engineflags has the flags that choose what runs a model.
package engineflags

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// Choice is what the flags say.
type Choice struct {
	Engine   saving.Engine
	Quantize tf.DType
}

// Bind declares --engine and --quantize.
func (c *Choice) Bind(flags *pflag.FlagSet) {
	flags.TextVar(&c.Engine, "engine", saving.Auto, "run on the `ENGINE` auto, tensorflow or litert")
	BindQuantize(flags, &c.Quantize)
}

// BindQuantize declares --quantize.
func BindQuantize(flags *pflag.FlagSet, quantize *tf.DType) {
	flags.Func("quantize", "round the weights to the `TYPE` int8: faster, and less exact", func(text string) error {
		if *quantize = tf.Int8; text != "int8" {
			return errors.New("the only type is int8")
		}
		return nil
	})
}
