package layers

import (
	"errors"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// Rescaling computes x*Scale + Offset, after casting x to the layer's dtype.
// Each of the two is a number, or a slice with a number for each channel.
type Rescaling struct {
	Base
	Scale  any `keras:"scale,required"`
	Offset any `keras:"offset,default=0"`

	scale, offset []float64
}

// Build implements [Layer].
func (l *Rescaling) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	var scaleErr, offsetErr error
	l.scale, scaleErr = numberList("Scale", l.Scale)
	l.offset, offsetErr = numberList("Offset", l.Offset)
	return errors.Join(scaleErr, offsetErr)
}

// numberList reads a setting that holds one number or several, as Go values or from a file.
func numberList(name string, setting any) (numbers []float64, err error) {
	value, err := config.EncodeValue(setting)
	if err == nil {
		numbers, err = config.DecodeValue[[]float64](value)
	}
	if err != nil || len(numbers) == 0 {
		return nil, invalid("want a number or a slice of numbers for %s, got %v", name, setting)
	}
	return numbers, nil
}

// Call implements [Layer].
func (l *Rescaling) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	operand := func(numbers []float64) tf.Operand {
		if len(numbers) == 1 {
			return numbers[0]
		}
		return numbers
	}
	y := inputs[0].Cast(c.DType()).Mul(operand(l.scale))
	if len(l.offset) > 1 || l.offset[0] != 0 {
		y = y.Add(operand(l.offset))
	}
	return one(y)
}
