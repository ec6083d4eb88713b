package pretrained

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// backboneName is that of the first nested model. The second is the head, and has the name of the network's output.
const backboneName = "backbone"

// A builder makes the network of a folder. Its errors travel in the tensors that it returns.
type builder struct {
	ctx      context.Context
	repo     *hub.Repo
	files    *folder
	options  LoadOptions
	manifest *manifest

	family  family
	config  config.Dict // what config.json has for the family
	newHead bool
	seeds   *rand.Rand

	checkpoint *checkpoint // where weights come from now
	part       string      // the nested model that is being made
	made       []layers.Layer
	spare      map[string][]byte
}

// apply builds a layer from the weights that PyTorch keeps under a module's name, and applies it.
// In the backbone, the name leaves out the family's prefix.
func (b *builder) apply(module string, layer layers.Layer, inputs ...*tf.Tensor) *tf.Tensor {
	return b.applyFrom(module, layer, inputs, func(variable tf.Spec) (binding, bool) {
		stored := bindingOf(b.qualified(module), variable)
		// A new head keeps what the published one has of its first layers.
		return stored, b.newHead && b.part != backboneName && b.checkpoint.find(stored.Name) == ""
	})
}

// applyParameter is like apply for a layer with one weight, which PyTorch keeps under this very name, in some shape of the same size.
func (b *builder) applyParameter(name string, shape tf.Shape, layer layers.Layer, inputs ...*tf.Tensor) *tf.Tensor {
	return b.applyFrom(name, layer, inputs, func(tf.Spec) (binding, bool) {
		return binding{Name: b.qualified(name), Shape: shape}, false
	})
}

// logits applies the last layer of a head, which a new head never takes from the published one.
func (b *builder) logits(module string, units int, x *tf.Tensor) *tf.Tensor {
	return b.applyFrom(module, &layers.Dense{Units: units}, []*tf.Tensor{x}, func(variable tf.Spec) (binding, bool) {
		return bindingOf(module, variable), b.newHead
	})
}

// newHeadDeviation is that of the kernels of a new head, as in transformers.
const newHeadDeviation = 0.02

func (b *builder) applyFrom(name string, layer layers.Layer, inputs []*tf.Tensor, bind func(variable tf.Spec) (stored binding, fresh bool)) *tf.Tensor {
	base := layers.BaseOf(layer)
	base.Name, b.made = name, append(b.made, layer)
	record := anatomy.Of(base)
	defer func() { record.Initial = nil }()
	record.Initial = func(variable tf.Spec) *tf.Tensor {
		stored, fresh := bind(variable)
		stored.File, stored.Path = b.checkpoint.name, b.part+"/"+name+"/"+variable.Name
		b.manifest.Weights = append(b.manifest.Weights, stored)
		switch {
		case !fresh:
			return b.checkpoint.read(b.ctx, stored, variable)
		case variable.Name == "kernel":
			return initializers.RandomNormal{Stddev: newHeadDeviation}.Initialize(b.seeds.Int64(), variable.Shape, variable.DType)
		}
		return nil
	}
	return layers.Apply(layer, inputs...)
}

// prefixed returns the name that a module of the published base model has in this task's model.
func (b *builder) prefixed(module string) string {
	if b.manifest.Task == Embedding {
		return module
	}
	return b.family.prefix + module
}

func (b *builder) qualified(module string) string {
	if b.part == backboneName {
		return b.prefixed(module)
	}
	return module
}

// keepSpare carries along those of the named tensors that the folder has.
func (b *builder) keepSpare(names []string) error {
	for _, name := range names {
		found := b.checkpoint.find(name)
		if found == "" {
			continue
		}
		stored, err := b.checkpoint.Tensor(b.ctx, found)
		if err != nil {
			return err
		}
		name = b.prefixed(name)
		b.spare[name], err = stored.Bytes()
		b.manifest.Weights = append(b.manifest.Weights, binding{File: b.checkpoint.name, Name: name, Shape: stored.Shape(), Spare: stored.DType().String()})
		if err = cmp.Or(err, stored.Close()); err != nil {
			return err
		}
	}
	return nil
}

// assemble returns the model that is the backbone, the pool and the head in turn.
func (b *builder) assemble(d design) (*keras.Model, error) {
	input := func(spec tf.Spec) *tf.Tensor {
		return keras.InputWith(keras.InputOptions{Name: spec.Name, DType: spec.DType}, spec.Shape...)
	}
	nest := func(name string, specs []tf.Spec, body func([]*tf.Tensor) *tf.Tensor, inputs ...*tf.Tensor) *tf.Tensor {
		b.part = name
		own := xslices.Map(specs, input)
		nested, err := keras.Functional(own, body(own))
		if err != nil {
			return tf.Failed(err)
		}
		nested.Name, b.made = name, append(b.made, nested)
		return layers.Apply(nested, inputs...)
	}
	inputs, taken := xslices.Map(d.inputs, input), cmp.Or(d.backboneInputs, len(d.inputs))
	x := nest(backboneName, d.inputs[:taken], d.backbone, inputs[:taken]...)
	if d.pool != nil {
		x = d.pool(x, inputs)
	}
	if x.Err() != nil {
		return nil, x.Err()
	}
	head := func(in []*tf.Tensor) *tf.Tensor {
		if d.head == nil {
			return layers.Apply(&layers.Identity{}, in[0])
		}
		return d.head(in[0])
	}
	return keras.Functional(inputs, nest(b.manifest.Task.output(), []tf.Spec{{Name: "features", DType: x.DType(), Shape: x.Shape()[1:]}}, head, x))
}

// discard frees the layers of a build that failed.
func (b *builder) discard() {
	for _, layer := range slices.Backward(b.made) {
		_ = layer.Close()
	}
}
