package metrics

import (
	"reflect"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Metric adds up batches. Its variables are totals that start at zero, so that
// they can be reset, and summed across workers. The simplest way to one of your
// own is [MeanMetricWrapper].
type Metric interface {
	// Build makes the variables. Later calls keep them.
	Build(yTrue, yPred tf.Spec) error
	// Update adds a batch. Weights may be nil.
	Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error
	// Result is the value over all batches so far.
	Result(s *tf.Scope) *tf.Tensor
	// Variables lists the totals, in Keras's order.
	Variables() []*tf.Variable
}

// Update adds a batch to m, with a mask that may be nil. As in Keras, the
// built-in metrics that are not a mean over samples take no notice of masks.
func Update(s *tf.Scope, m Metric, yTrue, yPred, weights, mask *tf.Tensor) error {
	if m == nil {
		return invalid("the metric is nil")
	}
	if builtIn, ok := m.(interface{ takesMasks() bool }); ok && !builtIn.takesMasks() {
		mask = nil
	}
	return m.Update(s, yTrue, yPred, maths.Masked(weights, mask, tf.Float32))
}

// Reset sets the variables of m to zero.
func Reset(s *tf.Scope, m Metric) error {
	for _, v := range m.Variables() {
		old := v.Read(s)
		zeros := old.ZerosLike() // on the device of s
		err := v.Assign(s, zeros)
		old.Close()
		zeros.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// Name returns the name of m in logs: its field Name, or else that of its type
// in snake case.
func Name(m Metric) string {
	if resolved, err := config.Resolve(m); err == nil {
		m = resolved
	}
	if field := nameField(m); field.IsValid() && field.String() != "" {
		return field.String()
	}
	return config.SnakeName(m)
}

func nameField(m Metric) reflect.Value {
	if v := reflect.Indirect(reflect.ValueOf(m)); v.Kind() == reflect.Struct {
		if field := v.FieldByName("Name"); field.Kind() == reflect.String {
			return field
		}
	}
	return reflect.Value{}
}

// Direction says which way a metric gets better. The zero value does not say.
// A metric tells its own through a method Direction.
type Direction int

// The directions.
const (
	Lower  Direction = -1
	Higher Direction = 1
)

type higherIsBetter struct{}

// Direction returns [Higher].
func (higherIsBetter) Direction() Direction { return Higher }

type lowerIsBetter struct{}

// Direction returns [Lower].
func (lowerIsBetter) Direction() Direction { return Lower }

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// resolve checks settings and fills in their defaults.
func resolve[T any](m *T) (*T, error) {
	resolved, err := config.Resolve(m)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return resolved, nil
}

func floats(yTrue, yPred *tf.Tensor) (*tf.Tensor, *tf.Tensor) {
	return maths.SameRank(yTrue.Cast(tf.Float32), yPred.Cast(tf.Float32))
}

// broadcastWeights gives weights the rank of x, with their axes first.
func broadcastWeights(weights, x *tf.Tensor) *tf.Tensor {
	weights = weights.Cast(tf.Float32)
	if weights.Rank() == x.Rank()+1 {
		return weights.Squeeze(-1)
	}
	return maths.Leading(weights, x.Rank())
}

// weigh multiplies by weights that may be nil.
func weigh(x, weights *tf.Tensor) *tf.Tensor {
	if weights == nil {
		return x
	}
	return x.Mul(broadcastWeights(weights, x))
}

// columns returns the width of predictions that must be a matrix.
func columns(m Metric, yPred tf.Spec) (int, error) {
	if yPred.Shape.Rank() != 2 || yPred.Shape[1] == tf.Unknown {
		return 0, invalid("%s needs predictions of shape {batch, n} with a known n, got %v", Name(m), yPred.Shape)
	}
	return yPred.Shape[1], nil
}
