package modelfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/retired"
)

// upgradeSettings changes what Keras 2 means differently, in place.
func upgradeSettings(entry config.Dict) {
	settings := config.Object(entry, "config")
	if settings == nil {
		return
	}
	retired.RenameCuDNN(entry)
	for key, value := range settings {
		if value == "hard_sigmoid" && strings.HasSuffix(key, "activation") {
			settings[key] = keras2HardSigmoid{}
		}
		if initializer, ok := value.(config.Dict); ok && strings.HasSuffix(key, "_initializer") {
			delete(config.Object(initializer, "config"), "dtype")
		}
	}
	upgradeOptimizer(config.Object(config.Object(entry, "compile_config"), "optimizer"))
	markUsersFunctions(config.Object(entry, "compile_config"))
	if _, has := settings["reset_after"]; !has && (entry["class_name"] == "GRU" || entry["class_name"] == "GRUCell") {
		settings["reset_after"] = false
	}
	if shape, has := settings["batch_input_shape"]; has {
		delete(settings, "batch_input_shape")
		entry["build_config"] = config.Dict{"input_shape": shape}
		if entry["class_name"] == "InputLayer" {
			settings["batch_shape"] = shape
		}
	}
}

// countFromZero renumbers the uses of layers. Keras 2 counts those of some nested
// models from 1, and those of a shared layer may go on from another model.
func countFromZero(settings config.Dict, entries map[string]config.Dict) {
	first := map[string]int{}
	eachReference := func(f func(Reference) any) {
		settings["output_layers"] = config.MapLeaves(settings["output_layers"], f)
		for _, entry := range entries {
			entry["inbound_nodes"] = config.MapLeaves(entry["inbound_nodes"], f)
		}
	}
	eachReference(func(r Reference) any {
		if least, seen := first[r.Layer]; !seen || r.Node < least {
			first[r.Layer] = r.Node
		}
		return r
	})
	eachReference(func(r Reference) any {
		r.Node -= first[r.Layer]
		return r
	})
}

// keras2Node reads a first argument whose every leaf is ["layer", node, output, kwargs].
func (u *upgrader) keras2Node(entry config.Dict, node any) any {
	kwargs := config.Dict{}
	first := config.MapTree(config.Untuple(node), func(value any) (any, bool) {
		items, _ := value.([]any)
		if len(items) < 3 {
			return nil, false
		}
		if _, named := items[0].(string); !named {
			return nil, false
		}
		if given, ok := items[len(items)-1].(config.Dict); ok && len(items) == 4 {
			kwargs = keras2Value(given).(config.Dict)
		}
		if items[0] == "_CONSTANT_VALUE" {
			return items[2], true
		}
		return referenceOf(items[:3])
	})
	if list, ok := first.([]any); ok && len(list) == 1 && !operations.IsOpLayer(entry) {
		first = list[0]
	}
	return config.Dict{"args": []any{first}, "kwargs": kwargs, KeepsMasksKey: true}
}

func keras2Value(kwargs config.Dict) any {
	values := config.Dict{}
	for name, value := range kwargs {
		values[name] = config.MapTree(value, func(value any) (any, bool) {
			if span, _ := value.(config.Dict); len(span) == 3 && slices.Equal(slices.Sorted(maps.Keys(span)), []string{"start", "step", "stop"}) {
				return config.Dict{"class_name": "__slice__", "config": keras2Value(span)}, true
			}
			if object, _ := value.(config.Dict); object["class_name"] == "__ellipsis__" {
				return operations.Ellipsis(), true
			}
			return referenceOf(value)
		})
	}
	return values
}
