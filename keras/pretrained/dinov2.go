package pretrained

import (
	"fmt"
	"math"

	"github.com/tfgopher/tfgopher/internal/imaging"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var (
	dinov2 = family{class: "Dinov2", prefix: "dinov2.", heads: imageHeads, design: func(b *builder) (design, error) {
		c, err := familyConfig[dinov2Config](b)
		if err != nil {
			return design{}, err
		}
		return c.design(b, 14, 0, bicubicMatrix)
	}}

	dinov2WithRegisters = family{class: "Dinov2WithRegisters", prefix: "dinov2_with_registers.", heads: imageHeads, design: func(b *builder) (design, error) {
		c, err := familyConfig[struct {
			dinov2Config
			Registers *int `keras:"num_register_tokens,default=4,min=0"`

			_ struct{} `keras:"interpolate_antialias,only=true"`
			_ struct{} `keras:"interpolate_offset,only=0"`
		}](b)
		if err != nil {
			return design{}, err
		}
		return c.design(b, 16, *c.Registers, antialiasedMatrix)
	}}
)

type dinov2Config struct {
	patchConfig
	PatchSize  []int    `keras:"patch_size,min=1"`
	InnerRatio float64  `keras:"mlp_ratio,default=4,min=0,max=1024"`
	SwiGLU     bool     `keras:"use_swiglu_ffn"`
	Epsilon    *float64 `keras:"layer_norm_eps,default=1e-6,min=0"`
	FirstScale *float64 `keras:"layerscale_value,default=1"`
	DropPath   float64  `keras:"drop_path_rate,min=0,max=1"`

	// These are for masked images, and for its use as the backbone of a detector.
	_ struct{} `keras:"use_mask_token|apply_layernorm|reshape_hidden_states|out_features|out_indices|stage_names,ignore"`
}

func (c dinov2Config) design(b *builder, defaultPatchSize, registers int, resample func(from, to int) *tf.Tensor) (design, error) {
	if c.PatchSize == nil {
		c.PatchSize = []int{defaultPatchSize}
	}
	p, err := c.patches(b, "Bit", c.PatchSize)
	if err != nil {
		return design{}, err
	}
	p.registers, p.resample = registers, resample
	d := b.imageDesign(p.image)
	d.pool, d.head, d.spare = classToken, b.classifier("classifier", 0), []string{"embeddings.mask_token"}
	if d.head != nil { // A classifier also sees the mean of the patches.
		d.pool = func(states *tf.Tensor, _ []*tf.Tensor) *tf.Tensor {
			class, mean := states.Slice(tf.All, tf.At(0)), states.Slice(tf.All, tf.From(1+registers)).Mean(1)
			return layers.Apply(&layers.Concatenate{Base: layers.Base{Name: poolName}}, class, mean)
		}
	}
	d.backbone = func(inputs []*tf.Tensor) *tf.Tensor {
		x := p.embed(b, inputs[0])
		add := func(scale string, branch *tf.Tensor) *tf.Tensor {
			layer := &layers.LayerScale{InitValues: *c.FirstScale, ProjectionDim: c.Width}
			return x.Add(dropPath(b.applyParameter(scale+".lambda1", tf.Shape{c.Width}, layer, branch), c.DropPath))
		}
		for i := 0; i < c.Depth && x.Err() == nil; i++ {
			name := fmt.Sprintf("encoder.layer.%d.", i)
			x = add(name+"layer_scale1", c.attend(b, name, b.layerNorm(name+"norm1", *c.Epsilon, x)))
			x = add(name+"layer_scale2", c.feedForward(b, name+"mlp.", b.layerNorm(name+"norm2", *c.Epsilon, x)))
		}
		return b.layerNorm("layernorm", *c.Epsilon, x)
	}
	return d, nil
}

func (c dinov2Config) feedForward(b *builder, name string, x *tf.Tensor) *tf.Tensor {
	units := int(float64(c.Width) * c.InnerRatio)
	if !c.SwiGLU {
		return feedForward{units: units, activation: c.Activation, up: name + "fc1", down: name + "fc2"}.apply(b, x)
	}
	units = (units*2/3 + 7) / 8 * 8
	both := b.apply(name+"weights_in", &layers.Dense{Units: 2 * units}, x)
	gated := activate(both.Slice(tf.Ellipsis, tf.To(units)), "silu").Mul(both.Slice(tf.Ellipsis, tf.From(units)))
	return b.apply(name+"weights_out", &layers.Dense{Units: c.Width}, gated)
}

// bicubicMatrix is PyTorch's bicubic interpolation, which takes four neighbours at any scale and repeats the edges.
func bicubicMatrix(from, to int) *tf.Tensor {
	shares := make([]float32, to*from)
	for i := range to {
		center := (float64(i)+0.5)*float64(from)/float64(to) - 0.5
		for j := int(math.Floor(center)) - 1; j <= int(math.Floor(center))+2; j++ {
			shares[i*from+min(max(j, 0), from-1)] += float32(imaging.Cubic(float64(j)-center, -0.75))
		}
	}
	return tf.FromSlice(shares, to, from)
}

// antialiasedMatrix is the same with antialias=True, which is PIL's.
func antialiasedMatrix(from, to int) *tf.Tensor {
	shares := make([]float32, to*from)
	for i := range to {
		first, weights := imaging.Bicubic.Weights(from, to, i)
		for j, weight := range weights {
			shares[i*from+first+j] = float32(weight)
		}
	}
	return tf.FromSlice(shares, to, from)
}
