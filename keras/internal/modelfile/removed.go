package modelfile

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/lambda"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/retired"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// This file joins the decoder to the layers that only files make: Lambda, and those that Keras 3 has removed.

// decodeClass makes a layer of any class from its entry.
func (d *decoder) decodeClass(entry config.Dict) (layers.Layer, error) {
	class, settings := config.Text(entry, "class_name"), config.Object(entry, "config")
	if class == "Lambda" {
		return lambda.New(settings, d.file.Version, d.options.Lambdas[config.Text(settings, "name")])
	}
	if layer := retired.New(class); layer != nil {
		return layer, config.Decode(settings, layer)
	}
	return config.DecodeValue[layers.Layer](entry)
}

// inTime puts the Lambda of a TimeDistributed in a model, since a file can hold its
// operations only in one. It leaves any other layer as it is. Like describes the sequences.
func (d *decoder) inTime(wrapper config.Dict, inner layers.Layer, like *tf.Spec) (layers.Layer, error) {
	if _, is := inner.(*lambda.Lambda); !is || wrapper["class_name"] != "TimeDistributed" || like == nil || len(like.Shape) < 3 {
		return inner, nil
	}
	step := []*tf.Tensor{graph.NewInput("", tf.Spec{DType: like.DType, Shape: append(tf.Shape{tf.Unknown}, like.Shape[2:]...)})}
	outputs, err := layers.ApplyWith(inner, nil, step...)
	if err != nil {
		return nil, err
	}
	g, err := graph.New(step, outputs)
	if err != nil {
		return nil, err
	}
	return d.options.NewModel(g)
}

// A nestingTaker is a layer that must know how Python arranged its inputs.
type nestingTaker interface{ SetNesting(nesting any) error }

// featureInputs returns a dict of inputs for a Sequential that starts with DenseFeatures, which lists none. For any other it is nil.
func (w *graphDecoder) featureInputs() (config.Dict, error) {
	first := w.items[0].entry
	if _, is := retired.New(config.Text(first, "class_name")).(*retired.DenseFeatures); !is {
		return nil, nil
	}
	layer, err := w.decoder.decodeClass(first)
	if err != nil {
		return nil, w.items[0].blame(err)
	}
	features, err := layer.(*retired.DenseFeatures).Features()
	if err != nil {
		return nil, w.items[0].blame(err)
	}
	inputs := config.Dict{}
	for _, spec := range features {
		inputs[spec.Name] = graph.NewInput(spec.Name, spec)
	}
	return inputs, nil
}

// compositeClasses are those of the layers that we write as their parts.
var compositeClasses = []string{"Lambda", "DenseFeatures", "LocallyConnected1D", "LocallyConnected2D"}

// holdsParts reports whether the file has the parts of a model's composite layers, as we write
// them, and not those layers. It does if it describes a model that has none.
func (f *File) holdsParts() bool {
	has := false
	config.MapTree(f.Model, func(value any) (any, bool) {
		entry, _ := value.(config.Dict)
		has = has || operations.IsOpLayer(entry) || slices.Contains(compositeClasses, config.Text(entry, "class_name"))
		return nil, has
	})
	return f.Model != nil && !f.IsLegacy() && !has
}

// withoutCuDNN returns stored values in which those that a cuDNN layer wrote read as an LSTM or a GRU has them.
func withoutCuDNN(variables []*tf.Variable, stored []storedValue) []storedValue {
	stored = slices.Clone(stored)
	for first := range min(len(variables), len(stored)) - 2 {
		gates := retired.CuDNNGates(variables[first:first+3], stored[first+2].shape)
		if gates == 0 || !slices.Equal(stored[first].shape, variables[first].Shape()) || !slices.Equal(stored[first+1].shape, variables[first+1].Shape()) {
			continue
		}
		for _, i := range xslices.Range(first, first+3) {
			read := stored[i].read
			stored[i].shape, stored[i].read = variables[i].Shape(), func() (*tf.Tensor, error) {
				value, err := read()
				if err != nil {
					return nil, err
				}
				defer value.Close()
				converted := retired.FromCuDNN(value, gates)
				return converted, converted.Err()
			}
		}
	}
	return stored
}
