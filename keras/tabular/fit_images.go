package tabular

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// FitImages is like [Fit] for a folder that has a subfolder of images for each class. They are
// resized to the model's one input, and their values go from 0 to 255. A fair sample of them is held out.
func FitImages(ctx context.Context, model *keras.Model, dir string, o TrainOptions) (keras.History, error) {
	known, targets, err := startFit(model, o, true)
	if err != nil {
		return keras.History{}, err
	}
	inputs, _ := model.Specs()
	if len(inputs) != 1 || len(targets) != 1 || inputs[0].Shape.Rank() != 4 || !inputs[0].Shape[1:].Known() {
		return keras.History{}, invalid("a folder of images needs a model with one output and one input of a fixed height, width and depth; its inputs are %v", inputs)
	}
	images, folders := o.openImages(dir, inputs[0].Shape)
	if err := images.Err(); err != nil {
		return keras.History{}, err
	}
	label, stored := Label{Task: Classification, Classes: folders}, len(known.Labels) > 0 && known.Labels[0].Task == Classification
	if stored {
		label = known.Labels[0]
	}
	if label, err = o.fitLabel(label, stored, targets[0], true); err != nil {
		return keras.History{}, err
	}
	index, classes, classRows := newClassIndex(label.Classes), make([]int64, len(folders)), make([]int, len(label.Classes))
	for i, folder := range folders {
		class, ok := index.find(folder)
		if !ok {
			return keras.History{}, fmt.Errorf("%s: %w", dir, index.unknown(folder))
		}
		if classes[i] = int64(class); o.BalanceClasses {
			own, _ := data.FromImageFolder(dir, data.ImageOptions{Classes: []string{folder}, OnSkip: func(string, error) {}}) // They are listed already.
			count, _ := own.Len()
			classRows[class] += count
		}
	}
	weights, err := o.classWeights(label, classRows)
	if err != nil {
		return keras.History{}, err
	}
	classOfFolder := tf.FromSlice(classes)
	defer classOfFolder.Close()
	batches := func(samples *data.Dataset) *data.Dataset {
		return samples.Batch(cmp.Or(o.BatchSize, 32)).Map(func(s *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{batch[0], encodeClasses(targets[0], classOfFolder.In(s).Gather(batch[1], 0))}, nil
		}).Prefetch(2)
	}

	count, _ := images.Len()
	options := o.fitOptions()
	options.BatchSize = 0
	if share := o.heldOutShare(); share > 0 {
		kept := int(float64(count) * (1 - share))
		if kept == 0 || kept == count {
			return keras.History{}, invalid("holding out a share of %v does not divide %d images into two parts", share, count)
		}
		// The images come class by class. A fixed seed holds out the same ones when training goes on.
		mixed := images.Shuffle(data.Whole, 0).Epoch(0)
		images, options.Validation = mixed.Take(kept), batches(mixed.Skip(kept))
	}
	inOrder := batches(images)
	if !o.NoShuffle {
		images = images.Shuffle(data.Whole, o.Seed)
	}
	return o.fit(ctx, model, Schema{Labels: []Label{label}}, fitData{batches(images), inOrder, count, weights}, options)
}

func (o TrainOptions) openImages(dir string, size tf.Shape) (images *data.Dataset, folders []string) {
	skipped := 0
	images, folders = data.FromImageFolder(dir, data.ImageOptions{
		Height: size[1], Width: size[2], Channels: size[3], SkipUnreadable: o.SkipUnreadable,
		OnSkip: func(path string, reason error) {
			if skipped++; skipped <= mostListed {
				o.notef("Skipping %q: %q", path, reason)
			}
		},
	})
	if count, _ := images.Len(); skipped > 0 && images.Err() == nil {
		o.notef("Skipped %d of %d files", skipped, skipped+count)
	}
	return images, folders
}
