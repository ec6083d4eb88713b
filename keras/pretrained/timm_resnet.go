package pretrained

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// timmResNet has the arguments of timm's ResNet. The architecture's name gives them, and model_args may change them.
type timmResNet struct {
	Channels        int     `keras:"in_chans,oneof=1|3"`
	Depths          []int   `keras:"layers,min=1"`
	Widths          []int   `keras:"channels,default=[64,128,256,512],min=1"`
	Groups          int     `keras:"cardinality,default=1,min=1,max=1024"`
	GroupWidth      int     `keras:"base_width,default=64,min=1,max=65536"` // in a block of 64
	Stem            string  `keras:"stem_type,oneof=deep|deep_tiered"`
	StemWidth       int     `keras:"stem_width,default=64,min=1"`
	ConvolveNotPool bool    `keras:"replace_stem_pool"`
	AverageShortcut bool    `keras:"avg_down"`
	Pool            string  `keras:"global_pool,default=avg,oneof=avg|max"`
	Dropout         float64 `keras:"drop_rate,min=0,max=1"`
	DropPath        float64 `keras:"drop_path_rate,min=0,max=1"` // of the last block

	_ struct{} `keras:"output_stride,only=32"`
	_ struct{} `keras:"num_classes|zero_init_last,ignore"`

	bottleneck bool
	attend     func(b *builder, module string, x *tf.Tensor) *tf.Tensor // gives a factor for each channel; may be nil
}

// timmName has the groups: a prefix, "rs", the depth, the stem's letter, and the groups and their width.
var timmName = regexp.MustCompile(`^(wide_|se|eca|)res(?:net|next)(rs|)(\d+)([cdst]?)(?:_2|_(\d+)x(\d+)d)?$`)

var timmDepths = map[string][]any{
	"10": {1, 1, 1, 1}, "18": {2, 2, 2, 2}, "34": {3, 4, 6, 3},
	"14": {1, 1, 1, 1}, "26": {2, 2, 2, 2}, "50": {3, 4, 6, 3}, "101": {3, 4, 23, 3}, "152": {3, 8, 36, 3}, "200": {3, 24, 36, 3},
	"269": {3, 30, 48, 8}, "270": {4, 29, 53, 4}, "350": {4, 36, 72, 4}, "420": {4, 44, 87, 4},
}

func (c timmConfig) resNet() (timmResNet, error) {
	name, _, _ := strings.Cut(c.Architecture, ".") // A tag for the weights may follow.
	parts := timmName.FindStringSubmatch(name)
	if parts == nil || timmDepths[parts[3]] == nil {
		return timmResNet{}, tf.Errorf(tf.Unimplemented, "%s: timm's architecture %.100q is not implemented; the architectures are resnet, resnext, "+
			"wide_resnet and resnetrs, with the stems c, d, s and t, and with se or eca before them", configFile, c.Architecture)
	}
	prefix, revisited, depth, stem := parts[1], parts[2] != "", parts[3], parts[4]
	arguments := config.Dict{"layers": timmDepths[depth], "replace_stem_pool": revisited}
	if revisited {
		stem = "d"
	}
	maps.Copy(arguments, map[string]config.Dict{
		"c": {"stem_type": "deep", "stem_width": 32},
		"d": {"stem_type": "deep", "stem_width": 32, "avg_down": true},
		"s": {"stem_type": "deep"},
		"t": {"stem_type": "deep_tiered", "stem_width": 32, "avg_down": true},
	}[stem])
	if prefix == "wide_" {
		arguments["base_width"] = 128
	}
	if parts[5] != "" {
		arguments["cardinality"], _ = strconv.Atoi(parts[5]) // Too many digits give a number that is out of range.
		arguments["base_width"], _ = strconv.Atoi(parts[6])
	}
	if c.Pool != "" {
		arguments["global_pool"] = c.Pool
	}
	maps.Copy(arguments, c.Arguments)
	r, err := decodeSettings[timmResNet](configFile+`: setting "model_args"`, arguments)
	if err == nil && len(r.Depths) != len(r.Widths) {
		err = invalid(`%s: setting "model_args" has %d "layers" and %d "channels"`, configFile, len(r.Depths), len(r.Widths))
	}
	r.bottleneck = depth != "10" && depth != "18" && depth != "34"
	switch {
	case revisited:
		r.attend = squeezeAndExcite(4)
	case prefix == "se":
		r.attend = squeezeAndExcite(16)
	case prefix == "eca":
		r.attend = channelAttention
	}
	return r, err
}

func (r timmResNet) backbone(b *builder) func([]*tf.Tensor) *tf.Tensor {
	return func(inputs []*tf.Tensor) *tf.Tensor {
		x, done, total := r.stem(b, inputs[0]), 0, 0
		for _, depth := range r.Depths {
			total += depth
		}
		for stage, depth := range r.Depths {
			for i := 0; i < depth && x.Err() == nil; i++ {
				stride := 1
				if i == 0 && stage > 0 {
					stride = 2
				}
				x = r.block(b, fmt.Sprintf("layer%d.%d.", stage+1, i), r.Widths[stage], stride, r.DropPath*float64(done)/float64(max(total-1, 1)), x)
				done++
			}
		}
		return x
	}
}

func (r timmResNet) stem(b *builder, x *tf.Tensor) *tf.Tensor {
	rectified := func(conv, norm string, c convolution) { x = activate(b.batchNorm(norm, c.apply(b, conv, x)), "relu") }
	if r.Stem == "" {
		rectified("conv1", "bn1", convolution{filters: 64, size: 7, stride: 2})
	} else {
		first := r.StemWidth
		if r.Stem == "deep_tiered" {
			first = r.StemWidth / 4 * 3
		}
		rectified("conv1.0", "conv1.1", convolution{filters: first, size: 3, stride: 2})
		rectified("conv1.3", "conv1.4", convolution{filters: r.StemWidth, size: 3, stride: 1})
		rectified("conv1.6", "bn1", convolution{filters: 2 * r.StemWidth, size: 3, stride: 1})
	}
	if !r.ConvolveNotPool {
		return stemPool(x, true)
	}
	rectified("maxpool.0", "maxpool.1", convolution{filters: channelsOf(x), size: 3, stride: 2})
	return x
}

func (r timmResNet) block(b *builder, name string, width, stride int, dropRate float64, x *tf.Tensor) *tf.Tensor {
	branch := []convolution{{filters: width, size: 3, stride: stride}, {filters: width, size: 3, stride: 1}}
	if inner := width * r.GroupWidth / 64 * r.Groups; r.bottleneck {
		width *= 4
		branch = []convolution{{filters: inner, size: 1, stride: 1}, {inner, 3, stride, r.Groups}, {filters: width, size: 1, stride: 1}}
	}
	y := x
	for i, conv := range branch {
		if i > 0 {
			y = activate(y, "relu")
		}
		y = b.batchNorm(fmt.Sprint(name, "bn", i+1), conv.apply(b, fmt.Sprint(name, "conv", i+1), y))
	}
	if r.attend != nil {
		y = y.Mul(r.attend(b, name+"se.", layers.Apply(&layers.GlobalAveragePooling2D{KeepDims: true}, y)))
	}
	if stride > 1 || channelsOf(x) != width {
		shortcut, at := convolution{filters: width, size: 1, stride: stride}, 0
		if r.AverageShortcut {
			if shortcut.stride, at = 1, 1; stride > 1 {
				x = layers.Apply(&layers.AveragePooling2D{Pool: layers.Size{2}, Padding: layers.Same}, x)
			}
		}
		x = b.batchNorm(fmt.Sprint(name, "downsample.", at+1), shortcut.apply(b, fmt.Sprint(name, "downsample.", at), x))
	}
	return activate(dropPath(y, dropRate).Add(x), "relu")
}

// squeezeAndExcite passes the channels' means through a layer that is narrower by a factor.
func squeezeAndExcite(reduction int) func(*builder, string, *tf.Tensor) *tf.Tensor {
	return func(b *builder, name string, means *tf.Tensor) *tf.Tensor {
		narrow := max(8, (channelsOf(means)/reduction+4)/8*8)
		x := b.apply(name+"fc1", &layers.Conv2D{Filters: narrow, Kernel: layers.Size{1}, Activation: activations.ReLU}, means)
		return b.apply(name+"fc2", &layers.Conv2D{Filters: channelsOf(means), Kernel: layers.Size{1}, Activation: activations.Sigmoid}, x)
	}
}

// channelAttention slides a small kernel along the channels' means.
func channelAttention(b *builder, name string, means *tf.Tensor) *tf.Tensor {
	size := max(int((math.Log2(float64(max(channelsOf(means), 1)))+1)/2)|1, 3)
	conv := &layers.Conv1D{Filters: 1, Kernel: layers.Size{size}, Padding: layers.Same, NoBias: true, Activation: activations.Sigmoid}
	return reshape(b.apply(name+"conv", conv, reshape(means, channelsOf(means), 1)), 1, 1, channelsOf(means))
}

func (r timmResNet) pool(features *tf.Tensor, inputs []*tf.Tensor) *tf.Tensor {
	if r.Pool == "max" {
		return layers.Apply(&layers.GlobalMaxPooling2D{Base: layers.Base{Name: poolName}}, features)
	}
	return averagePool(features, inputs)
}

// dropPath drops the branch of a residual block for a share of the samples.
func dropPath(x *tf.Tensor, rate float64) *tf.Tensor {
	if rate == 0 {
		return x
	}
	return layers.Apply(&layers.StochasticDepth{DropPathRate: rate}, x)
}
