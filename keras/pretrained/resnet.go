package pretrained

import (
	"fmt"

	"github.com/tfgopher/tfgopher/tf"
)

var resNet = family{class: "ResNet", prefix: "resnet.", heads: imageHeads, design: designResNet}

type resNetConfig struct {
	Channels   int    `keras:"num_channels,default=3,oneof=1|3"`
	StemWidth  int    `keras:"embedding_size,default=64,min=1"`
	Widths     []int  `keras:"hidden_sizes,default=[256,512,1024,2048],min=1"`
	Depths     []int  `keras:"depths,default=[3,4,6,3],min=1"`
	Block      string `keras:"layer_type,default=bottleneck,oneof=basic|bottleneck"`
	Activation string `keras:"hidden_act,default=relu"`
	// StrideFirstStage halves the size in the first stage too. StrideFirstConv does so in a bottleneck's first convolution, not its second.
	StrideFirstStage bool `keras:"downsample_in_first_stage"`
	StrideFirstConv  bool `keras:"downsample_in_bottleneck"`

	_ struct{} `keras:"out_features|out_indices|stage_names|image_size,ignore"`
}

func designResNet(b *builder) (design, error) {
	c, err := familyConfig[resNetConfig](b)
	if err != nil {
		return design{}, err
	}
	if len(c.Widths) != len(c.Depths) {
		return design{}, invalid(`%s: setting "hidden_sizes" has %d stages, and "depths" has %d`, configFile, len(c.Widths), len(c.Depths))
	}
	settings, err := b.readProcessor("ConvNext", []int{224}, c.Channels)
	if err != nil {
		return design{}, err
	}
	d := b.imageDesign(settings)
	d.pool, d.head = averagePool, b.classifier("classifier.1", 0)
	d.backbone = func(inputs []*tf.Tensor) *tf.Tensor {
		x := c.layer(b, "embedder.embedder", convolution{filters: c.StemWidth, size: 7, stride: 2}, inputs[0])
		x = stemPool(activate(x, c.Activation), c.Activation == "relu")
		for stage, depth := range c.Depths {
			for i := 0; i < depth && x.Err() == nil; i++ {
				stride := 1
				if i == 0 && (stage > 0 || c.StrideFirstStage) {
					stride = 2
				}
				x = c.block(b, fmt.Sprintf("encoder.stages.%d.layers.%d.", stage, i), c.Widths[stage], stride, x)
			}
		}
		return x
	}
	return d, nil
}

func (resNetConfig) layer(b *builder, name string, c convolution, x *tf.Tensor) *tf.Tensor {
	return b.batchNorm(name+".normalization", c.apply(b, name+".convolution", x))
}

func (c resNetConfig) block(b *builder, name string, width, stride int, x *tf.Tensor) *tf.Tensor {
	branch := []convolution{{filters: width, size: 3, stride: stride}, {filters: width, size: 3, stride: 1}}
	if c.Block == "bottleneck" {
		branch = []convolution{{filters: width / 4, size: 1, stride: 1}, {filters: width / 4, size: 3, stride: stride}, {filters: width, size: 1, stride: 1}}
		if c.StrideFirstConv {
			branch[0].stride, branch[1].stride = stride, 1
		}
	}
	y := x
	for i, conv := range branch {
		if i > 0 {
			y = activate(y, "relu") // whatever the config's activation is
		}
		y = c.layer(b, fmt.Sprint(name, "layer.", i), conv, y)
	}
	if stride > 1 || channelsOf(x) != width {
		x = c.layer(b, name+"shortcut", convolution{filters: width, size: 1, stride: stride}, x)
	}
	return activate(y.Add(x), c.Activation)
}
