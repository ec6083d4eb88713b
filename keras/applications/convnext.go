package applications

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// convNeXt takes the first stage's width, which each later one doubles, and the number of blocks in each.
func convNeXt(name string, width int, depths ...int) design {
	return design{name: name, size: 224, options: []string{noPreprocessingOption}, network: func(b *builder, x *tf.Tensor) *tf.Tensor {
		if !b.NoPreprocessing && channels(x) == len(imageNetMean) {
			x = b.apply(name+"_prestem_normalization", imageNetNormalization(255), x)
		}
		for stage, depth := range depths {
			x = b.downsample(name, stage, width<<stage, x)
			for i := range depth {
				x = b.convNeXtBlock(fmt.Sprintf("%s_stage_%d_block_%d_", name, stage, i), x)
			}
		}
		if x = b.pool(x); b.NoTop {
			return b.apply("layer_normalization", convNeXtNorm(), x)
		}
		x = b.apply(name+"_head_layernorm", convNeXtNorm(), x)
		return b.apply(name+"_head_dense", &layers.Dense{Units: b.Classes, Activation: b.ClassifierActivation}, x)
	}}
}

func convNeXtNorm() *layers.LayerNormalization { return &layers.LayerNormalization{Epsilon: new(1e-6)} }

// downsample begins a stage. Files have its two layers as a nested model.
func (b *builder) downsample(model string, stage, filters int, x *tf.Tensor) *tf.Tensor {
	if x.Err() != nil {
		return x
	}
	name, norm, conv := model+"_stem", convNeXtNorm(), b.newConv(filters, window{4, 4, layers.Valid})
	norm.Name, conv.Name = name+"_layernorm", name+"_conv"
	list := []layers.Layer{conv, norm}
	if stage > 0 {
		part := func(role string) string { return fmt.Sprintf("%s_downsampling_%s_%d", model, role, stage-1) }
		conv = b.newConv(filters, window{2, 2, layers.Valid})
		name, norm.Name, conv.Name, list = part("block"), part("layernorm"), part("conv"), []layers.Layer{norm, conv}
	}
	nested, err := keras.Sequential(keras.Input(x.Shape()[1:]...), list...)
	if err != nil {
		return tf.Failed(err)
	}
	return b.apply(name, nested, x)
}

func (b *builder) convNeXtBlock(name string, x *tf.Tensor) *tf.Tensor {
	width := channels(x)
	depthwise := b.newConv(width, window{7, 1, layers.Same})
	depthwise.Groups = width
	y := b.apply(name+"layernorm", convNeXtNorm(), b.apply(name+"depthwise_conv", depthwise, x))
	y = b.activate(name+"gelu", activations.GELU, b.apply(name+"pointwise_conv_1", &layers.Dense{Units: 4 * width}, y))
	y = b.apply(name+"pointwise_conv_2", &layers.Dense{Units: width}, y)
	return b.add(name+"add", x, b.apply(name+"layer_scale", &layers.LayerScale{InitValues: 1e-6, ProjectionDim: width}, y))
}
