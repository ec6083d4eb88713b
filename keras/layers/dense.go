package layers

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Dense computes Activation(x·kernel + bias) along the last axis.
type Dense struct {
	Base
	Units             int                      `keras:"units,required,min=1"`
	Activation        activations.Activation   `keras:"activation,default=linear"`
	NoBias            bool                     `keras:"use_bias,not"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`
	LoRARank          int                      `keras:"lora_rank,omitzero,null,min=0"` // above 0, the layer starts with LoRA; see [EnableLoRA]
	LoRAAlpha         float64                  `keras:"lora_alpha,omitzero,null"`      // default: LoRARank

	_ struct{} `keras:"quantization_config,only=null,omitzero"`

	kernel, bias *tf.Variable
}

// Build implements [Layer].
func (l *Dense) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 2)
	b.KeepMask()
	l.kernel = b.Weight("kernel", tf.Shape{b.Dim(0, -1), l.Units}, WeightOptions{
		Initializer: l.KernelInitializer, Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint,
	})
	if !l.NoBias {
		l.bias = b.Weight("bias", tf.Shape{l.Units}, WeightOptions{
			Initializer: l.BiasInitializer, Regularizer: l.BiasRegularizer, Constraint: l.BiasConstraint,
		})
	}
	b.lora(l)
	return nil
}

func (l *Dense) loraSettings() (*int, *float64) { return &l.LoRARank, &l.LoRAAlpha }

// Call implements [Layer].
func (l *Dense) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x, features := inputs[0].Cast(c.DType()), l.kernel.Shape()[0]
	// One tall product beats one for each sample, and is fused with its bias.
	rows, flattened := x, x.Rank() > 2 && features > 0
	if flattened {
		rows = x.Reshape(-1, features)
	}
	y := c.timesKernel(rows, l.kernel, features)
	if l.bias != nil {
		y = nn.BiasAdd(y, c.Read(l.bias))
	}
	if flattened {
		y = reshapeLeading(y, x, x.Rank()-1, l.Units)
	}
	return one(l.Activation.Apply(y))
}
