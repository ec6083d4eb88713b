package modelfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// encodeUses returns a layer's inbound nodes.
func encodeUses(uses []*engine.Node, refer func(*tf.Tensor) Reference) (nodes []any, err error) {
	for _, n := range uses {
		layer, use := graph.LayerOf(n), n.Payload.(symbolic.Applied)
		args := positionalArguments(layer, use)
		kwargs, kwargsErr := namedArguments(layer, use)
		err = cmp.Or(err, kwargsErr)
		node := config.Dict{"args": args, "kwargs": kwargs}
		if _, attends := layer.(*layers.MultiHeadAttention); attends && !use.ErasesMasks {
			node[KeepsMasksKey] = true
		}
		nodes = append(nodes, config.MapLeaves(node, func(t *tf.Tensor) any {
			if t == nil {
				return nil
			}
			if !symbolic.Is(t) {
				array, arrayErr := config.EncodeArray(t)
				err = cmp.Or(err, arrayErr)
				return array
			}
			tensor := config.Dict{"shape": encodeShape(t.Shape()), "dtype": t.DType().String(), "keras_history": refer(t)}
			return config.Dict{"class_name": "__keras_tensor__", "config": tensor}
		}))
		if err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// listTakers are the classes whose call takes a list even of one tensor.
var listTakers = []string{"Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply"}

func positionalArguments(layer layers.Layer, use symbolic.Applied) []any {
	all := xslices.Map(use.Inputs, func(t *tf.Tensor) any { return t })
	nested := graph.Of(layer)
	switch class := graph.ClassName(layer); {
	case isOperation(layer):
		return layer.(*operations.Operation).Arguments(use.Inputs)
	case use.Nesting != nil:
		return arrange(use.Nesting, all).([]any)
	case nested != nil:
		return []any{arrange(nested.InputNesting, all)}
	case class == "MultiHeadAttention" || class == "GroupedQueryAttention" || len(all) == 0:
		return all
	case slices.Contains(cellClasses, class):
		return []any{all[0], all[1:]}
	case len(all) == 2 && (class == "MixUp" || class == "CutMix" || class == "Mosaic"):
		return []any{config.Dict{"images": all[0], "labels": all[1]}}
	case len(all) == 3 && class == "MaxNumBoundingBoxes":
		return []any{config.Dict{"bounding_boxes": config.Dict{"boxes": all[0], "labels": all[1]}, "images": all[2]}}
	case slices.Contains(listTakers, class):
		return []any{all}
	}
	return []any{arrange(nil, all)}
}

var cellClasses = []string{"SimpleRNNCell", "LSTMCell", "GRUCell", "StackedRNNCells"}

func namedArguments(layer layers.Layer, use symbolic.Applied) (kwargs config.Dict, err error) {
	kwargs = config.Dict{}
	for name, value := range use.Args {
		switch value := value.(type) {
		case *tf.Tensor:
			kwargs[name] = value
		case []*tf.Tensor:
			if kwargs[name] = xslices.Map(value, func(t *tf.Tensor) any { return t }); name == "mask" && len(use.Inputs) == 1 {
				kwargs[name] = arrange(nil, value)
			}
		default:
			if kwargs[name], err = config.EncodeValue(value); err != nil {
				return nil, fmt.Errorf("argument %q: %w", name, err)
			}
		}
	}
	if _, onlyMasks := layer.(*layers.Activation); onlyMasks && kwargs["mask"] != nil {
		return nil, tf.Errorf(tf.Unimplemented, `a Keras file cannot hold WithMask: give the mask to the layer that needs it, as the argument "mask"`)
	}
	return kwargs, nil
}
