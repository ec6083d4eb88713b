package modelfile

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// keras2HardSigmoid is steeper than the function of that name in Keras 3.
type keras2HardSigmoid struct{}

func (keras2HardSigmoid) Apply(x *tf.Tensor) *tf.Tensor { return x.Mul(0.2).Add(0.5).Clip(0, 1) }

// hardSigmoidName marks the pipeline that stands for it in a file. Keras 3 takes a layer
// for an activation, on any backend, and writes it back as it was.
const hardSigmoidName = "keras2_hard_sigmoid"

func hardSigmoidSteps() []layers.Layer {
	return []layers.Layer{&layers.Rescaling{Scale: 0.2, Offset: 0.5}, &layers.ReLU{MaxValue: new(1.0)}}
}

func init() {
	registry := config.RegistryOf[activations.Activation]()
	config.Codec(func(a activations.Activation) (any, error) {
		if a == (keras2HardSigmoid{}) {
			return config.EncodeValue[layers.Layer](&layers.Pipeline{Base: layers.Base{Name: hardSigmoidName}, Layers: hardSigmoidSteps()})
		}
		return registry.Encode(a)
	}, func(value any) (activations.Activation, error) {
		if entry, _ := value.(config.Dict); entry["class_name"] == "Pipeline" && config.Object(entry, "config")["name"] == hardSigmoidName {
			return keras2HardSigmoid{}, nil
		}
		return registry.Decode(value)
	})
}
