package layers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// eachBatch visits the first tensor of each batch. Tensors in memory are one
// batch, for which whole is true. It is an error if there is no batch, or a number
// is not finite in the dtype that the layer works in, which is 0 for the data's own.
func eachBatch(ctx context.Context, batches *data.Dataset, dtype tf.DType, use func(x *tf.Tensor, whole bool) error) error {
	if batches == nil {
		return invalid("the dataset is nil")
	}
	if err := batches.Err(); err != nil {
		return err
	}
	samples := 0
	visit := func(x *tf.Tensor, whole bool) error {
		if err := checkFinite(x, cmp.Or(dtype, x.DType()), samples); err != nil {
			return err
		}
		samples += max(x.Shape().Dim(0), 1)
		return use(x, whole)
	}
	if tensors, ok := batches.Tensors(); ok && len(tensors) > 0 && tensors[0].Shape().Size() > 0 {
		return visit(tensors[0], true)
	}
	empty := true
	for batch, err := range batches.All(ctx) {
		if err == nil && len(batch) > 0 && batch[0].Shape().Size() > 0 {
			empty, err = false, visit(batch[0], false)
		}
		for _, x := range batch {
			x.Close()
		}
		if err != nil {
			return err
		}
	}
	if empty {
		return invalid("the dataset is empty")
	}
	return nil
}

// checkFinite names the first number of a batch that is NaN or infinite. So many samples came before it.
func checkFinite(x *tf.Tensor, dtype tf.DType, earlier int) error {
	if !x.DType().IsFloat() {
		return nil
	}
	at, value, err := firstNotFinite(x, dtype)
	if err != nil || at == nil {
		return err
	}
	place := fmt.Sprint("sample ", earlier)
	if len(at) > 0 {
		place = fmt.Sprint("sample ", earlier+at[0])
	}
	if len(at) > 1 {
		place = describeFeature(at[1:]) + " of " + place
	}
	return invalid("the data holds %v in %s, counting from 0, which is no finite %v: drop such samples or fill in their values", value, place, dtype)
}

// firstNotFinite returns the index and the value of the first element that is not finite in a dtype. The index is nil if there is none.
func firstNotFinite(x *tf.Tensor, dtype tf.DType) (at []int, value float64, err error) {
	_, err = tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		flat := x.In(s).Reshape(-1)
		finite := flat.Cast(dtype).IsFinite()
		if all, err := tf.Value[bool](finite.All()); all || err != nil {
			return nil, err
		}
		flags, err := tf.Values[bool](finite)
		if err != nil {
			return nil, err
		}
		position := slices.Index(flags, false)
		value, err = tf.Value[float64](flat.Slice(tf.Span(position, position+1)).Cast(tf.Float64).Sum())
		at = make([]int, x.Rank())
		for axis, size := range slices.Backward(x.Shape()) {
			at[axis], position = position%size, position/size
		}
		return nil, err
	})
	return at, value, err
}

func describeFeature(index []int) string {
	switch len(index) {
	case 0:
		return "the data"
	case 1:
		return fmt.Sprint("feature ", index[0])
	}
	return fmt.Sprint("feature ", index)
}

// adaptSettings runs an Adapt that fills in settings, which only Build reads.
func adaptSettings(layer Layer, adapt func() error) error {
	if layer.base().built() != nil {
		return blame(layer, invalid("it is already built: call Adapt before the layer is applied or put in a model"))
	}
	err := fillDefaults(layer)
	if err == nil {
		err = adapt()
	}
	if err != nil {
		return blame(layer, err)
	}
	return nil
}
