package pretrained

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var vit = family{class: "ViT", prefix: "vit.", heads: imageHeads, design: designViT}

// patchConfig has what the transformers of images share.
type patchConfig struct {
	ImageSize        []int   `keras:"image_size,default=224,min=1,max=65536"`
	Channels         int     `keras:"num_channels,default=3,oneof=1|3"`
	Width            int     `keras:"hidden_size,default=768,min=1"`
	Depth            int     `keras:"num_hidden_layers,default=12,min=1"`
	Heads            int     `keras:"num_attention_heads,default=12,min=1"`
	Activation       string  `keras:"hidden_act,default=gelu"`
	Bias             *bool   `keras:"qkv_bias,default=true"`
	Dropout          float64 `keras:"hidden_dropout_prob,min=0,max=1"`
	AttentionDropout float64 `keras:"attention_probs_dropout_prob,min=0,max=1"`
}

type vitConfig struct {
	patchConfig
	PatchSize  []int    `keras:"patch_size,default=16,min=1"`
	InnerWidth int      `keras:"intermediate_size,default=3072,min=1"`
	Epsilon    *float64 `keras:"layer_norm_eps,default=1e-12,min=0"`

	// These are for the pooler, which only pretraining has used, and for the decoder of masked images.
	_ struct{} `keras:"pooler_act|pooler_output_size|encoder_stride,ignore"`
}

func designViT(b *builder) (design, error) {
	c, err := familyConfig[vitConfig](b)
	if err != nil {
		return design{}, err
	}
	p, err := c.patches(b, "ViT", c.PatchSize)
	if err != nil {
		return design{}, err
	}
	if p.grid != p.storedGrid {
		return design{}, invalid("%s gives images of %d by %d, and the image_size in %s is %v", processorFile, p.image.Height, p.image.Width, configFile, c.ImageSize)
	}
	d := b.imageDesign(p.image)
	d.pool, d.head = classToken, b.classifier("classifier", 0)
	if d.head == nil {
		d.spare = []string{"pooler.dense.weight", "pooler.dense.bias"}
	}
	d.backbone = func(inputs []*tf.Tensor) *tf.Tensor {
		x := p.embed(b, inputs[0])
		for i := 0; i < c.Depth && x.Err() == nil; i++ {
			name := fmt.Sprintf("encoder.layer.%d.", i)
			x = x.Add(c.attend(b, name, b.layerNorm(name+"layernorm_before", *c.Epsilon, x)))
			f := feedForward{units: c.InnerWidth, activation: c.Activation, up: name + "intermediate.dense", down: name + "output.dense"}
			x = x.Add(dropout(f.apply(b, b.layerNorm(name+"layernorm_after", *c.Epsilon, x)), c.Dropout))
		}
		return b.layerNorm("layernorm", *c.Epsilon, x)
	}
	return d, nil
}

func (c patchConfig) attend(b *builder, block string, x *tf.Tensor) *tf.Tensor {
	name := block + "attention."
	return dropout(attention{
		heads: c.Heads, dropout: c.AttentionDropout, noBias: !*c.Bias,
		query: name + "attention.query", key: name + "attention.key", value: name + "attention.value", output: name + "output.dense",
	}.apply(b, x, nil), c.Dropout)
}

func classToken(states *tf.Tensor, _ []*tf.Tensor) *tf.Tensor {
	return layers.Apply(&layers.Identity{Base: layers.Base{Name: poolName}}, states.Slice(tf.All, tf.At(0)))
}

// patches turns an image into tokens: one for its class, any registers, and one for each patch.
type patches struct {
	patchConfig
	image *imageSettings
	// These have rows and columns. The grid is the image's patches, and the stored one those that have a position.
	size, grid, storedGrid [2]int

	registers int
	// resample gives the matrix that takes positions along an axis from the stored grid to the image's.
	resample func(from, to int) *tf.Tensor
}

func (c patchConfig) patches(b *builder, processor string, size []int) (p patches, err error) {
	if slices.ContainsFunc([][]int{size, c.ImageSize}, func(sides []int) bool { return len(sides) < 1 || len(sides) > 2 }) {
		return p, invalid(`%s: settings "image_size" and "patch_size" take one number or two, got %v and %v`, configFile, c.ImageSize, size)
	}
	p = patches{patchConfig: c, size: [2]int{size[0], size[len(size)-1]}}
	if p.image, err = b.readProcessor(processor, c.ImageSize, c.Channels); err != nil {
		return p, err
	}
	p.grid = [2]int{p.image.Height / p.size[0], p.image.Width / p.size[1]}
	p.storedGrid = [2]int{c.ImageSize[0] / p.size[0], c.ImageSize[len(c.ImageSize)-1] / p.size[1]}
	if min(p.grid[0], p.grid[1], p.storedGrid[0], p.storedGrid[1]) == 0 {
		return p, invalid(`%s: the "patch_size" %v is larger than the images`, configFile, size)
	}
	return p, nil
}

func (p patches) embed(b *builder, pixels *tf.Tensor) *tf.Tensor {
	conv := &layers.Conv2D{Filters: p.Width, Kernel: p.size[:], Strides: p.size[:]}
	x := reshape(b.apply("embeddings.patch_embeddings.projection", conv, pixels), p.grid[0]*p.grid[1], p.Width)

	// No stock layer is a bare weight, so each is an Embedding that looks up all of its rows, for every image.
	zero := x.Slice(tf.All, tf.To(1), tf.At(0)).ZerosLike().Cast(tf.Int32)
	learned := func(name string, rows int) *tf.Tensor {
		name, shape := "embeddings."+name, tf.Shape{1, rows, p.Width}
		indices := zero
		// The rows are not counted out until the file is known to have them.
		if stored, _ := b.checkpoint.Spec(b.checkpoint.find(name)); stored.Shape.Equal(shape) {
			indices = zero.Add(xslices.Range(0, rows))
		}
		return b.applyParameter(name, shape, &layers.Embedding{InputDim: rows, OutputDim: p.Width}, indices)
	}
	positions := learned("position_embeddings", 1+p.storedGrid[0]*p.storedGrid[1])
	tokens := []*tf.Tensor{learned("cls_token", 1).Add(positions.Slice(tf.All, tf.To(1)))}
	if p.registers > 0 {
		tokens = append(tokens, learned("register_tokens", p.registers))
	}
	if positions = positions.Slice(tf.All, tf.From(1)); p.grid != p.storedGrid && positions.Err() == nil {
		positions = reshape(positions, p.storedGrid[0], p.storedGrid[1], p.Width)
		positions = tf.Einsum("bijc,yi->byjc", positions, p.resample(p.storedGrid[0], p.grid[0]))
		positions = tf.Einsum("byjc,xj->byxc", positions, p.resample(p.storedGrid[1], p.grid[1]))
		positions = reshape(positions, p.grid[0]*p.grid[1], p.Width)
	}
	return dropout(tf.Concat(1, append(tokens, x.Add(positions))...), p.Dropout)
}
