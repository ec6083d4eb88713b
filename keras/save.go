package keras

import (
	"context"

	"github.com/tfgopher/tfgopher/tf"
)

func (trainee) Save(context.Context, string) error {
	return tf.Errorf(tf.Unimplemented, "a model cannot be saved as a .keras file")
}

func (trainee) SaveWeights(context.Context, string) error {
	return tf.Errorf(tf.Unimplemented, "a model's weights cannot be saved as a .weights.h5 file")
}
