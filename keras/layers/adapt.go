package layers

import (
	"context"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// eachBatch visits the first tensor of each batch. Tensors in memory are one
// batch, for which whole is true. It is an error if there is no batch.
func eachBatch(ctx context.Context, batches *data.Dataset, visit func(x *tf.Tensor, whole bool) error) error {
	if batches == nil {
		return invalid("the dataset is nil")
	}
	if err := batches.Err(); err != nil {
		return err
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
