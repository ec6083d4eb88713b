package modelfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/tf"
)

// A version is that of the Keras that wrote a file.
type version struct{ major, minor int }

// written is the version whose files this package writes, and is assumed where a file names none.
var written = version{3, 16}

func parseVersion(text string) (v version) {
	if _, err := fmt.Sscanf(text, "%d.%d", &v.major, &v.minor); err != nil {
		return written
	}
	return v
}

// A Reference stands for a symbolic tensor in the config that [Upgrade] returns.
type Reference struct {
	Layer        string
	Node, Output int
}

// referenceOf reads ["layer", node, output].
func referenceOf(value any) (r Reference, ok bool) {
	items, _ := value.([]any)
	if len(items) != 3 {
		return r, false
	}
	r.Layer, ok = items[0].(string)
	indices, err := config.DecodeValue[[2]int](items[1:])
	r.Node, r.Output = indices[0], indices[1]
	return r, ok && err == nil
}

// IsModel reports whether an entry of a config is a Sequential or a Functional.
func IsModel(entry config.Dict) bool {
	return slices.Contains([]string{"Sequential", "Functional", "Model"}, config.Text(entry, "class_name")) ||
		config.Object(entry, "config")["input_layers"] != nil
}

// Upgrade returns the config of a model as the newest Keras 3 would have it,
// except that tensors are References and tuples among arguments are lists.
func Upgrade(model config.Dict, kerasVersion string) (config.Dict, error) {
	u := &upgrader{version: parseVersion(kerasVersion)}
	if u.version.major < 2 {
		return nil, fmt.Errorf("it was written by Keras %d; load it with Keras 2 and save it again", u.version.major)
	}
	upgraded, _ := u.tree(model).(config.Dict)
	return upgraded, u.err
}

type upgrader struct {
	version version
	err     error
}

func (u *upgrader) tree(tree any) any {
	return config.MapTree(tree, func(value any) (any, bool) {
		entry, ok := value.(config.Dict)
		if !ok || entry["class_name"] == nil {
			return nil, false
		}
		entry = maps.Clone(entry)
		for key, item := range entry {
			if key != "inbound_nodes" {
				entry[key] = u.tree(item)
			}
		}
		if list, ok := entry["config"].([]any); ok && entry["class_name"] == "Sequential" { // before 2.2.3
			entry["config"] = config.Dict{"layers": list}
		}
		if u.version.major == 2 {
			upgradeSettings(entry)
		}
		readMaskLosses(entry, u.version)
		if IsModel(entry) {
			u.model(entry)
		}
		return entry, true
	})
}

// upgradeSettings changes what Keras 2 means differently, in place.
func upgradeSettings(entry config.Dict) {
	settings := config.Object(entry, "config")
	if settings == nil {
		return
	}
	for key, value := range settings {
		if value == "hard_sigmoid" && strings.HasSuffix(key, "activation") {
			settings[key] = keras2HardSigmoid{}
		}
		if initializer, ok := value.(config.Dict); ok && strings.HasSuffix(key, "_initializer") {
			delete(config.Object(initializer, "config"), "dtype")
		}
	}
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

// keras2HardSigmoid is steeper than the function of that name in Keras 3.
type keras2HardSigmoid struct{}

func (keras2HardSigmoid) Apply(x *tf.Tensor) *tf.Tensor { return x.Mul(0.2).Add(0.5).Clip(0, 1) }

func (u *upgrader) model(model config.Dict) {
	settings := config.Object(model, "config")
	entries := map[string]config.Dict{}
	for _, item := range config.List(settings, "layers") {
		entry, ok := item.(config.Dict)
		if !ok {
			continue
		}
		entries[config.Text(entry, "name")] = entry
		// Keras 2 trains nothing in a frozen model, and Keras 3 asks each layer.
		if u.version.major == 2 && settings["trainable"] == false {
			Freeze(entry)
		}
		nodes := slices.Clone(config.List(entry, "inbound_nodes"))
		for i, node := range nodes {
			nodes[i] = u.node(entry, node)
		}
		if len(nodes) > 0 {
			entry["inbound_nodes"] = nodes
		}
	}
	if settings["input_layers"] == nil {
		return
	}
	for _, key := range []string{"input_layers", "output_layers"} {
		settings[key] = config.MapTree(config.Untuple(settings[key]), func(value any) (any, bool) {
			r, ok := referenceOf(value)
			// Keras 3 counts a nested model's own graph as its first use, but only here.
			if u.version.major > 2 && config.Object(entries[r.Layer], "config")["input_layers"] != nil {
				r.Node = max(r.Node-1, 0)
			}
			return r, ok
		})
	}
	countFromZero(settings, entries)
}

// Freeze marks a layer's entry, and those of all layers in it, as not trainable.
func Freeze(entry config.Dict) {
	EachLayer(entry, func(settings config.Dict) { settings["trainable"] = false })
}

// EachLayer visits the settings of a layer's entry and of all layers in it.
func EachLayer(tree any, visit func(settings config.Dict)) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			EachLayer(item, visit)
		}
	case config.Dict:
		settings := config.Object(tree, "config")
		if _, isLayer := settings["trainable"]; isLayer {
			visit(settings)
		}
		for _, value := range settings {
			EachLayer(value, visit)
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

// node returns one use of a layer as an object with "args" and "kwargs".
func (u *upgrader) node(entry config.Dict, node any) any {
	if object, _ := node.(config.Dict); u.version.major == 2 && object["kwargs"] == nil {
		return u.keras2Node(entry, node)
	}
	upgraded, _ := config.MapTree(config.Untuple(node), func(value any) (any, bool) {
		if object, _ := value.(config.Dict); object["class_name"] == "__keras_tensor__" {
			return referenceOf(config.Object(object, "config")["keras_history"])
		}
		return nil, false
	}).(config.Dict)
	// These versions record the default, and let the model's mode override it.
	if u.version.major == 3 && u.version.minor < 16 {
		delete(config.Object(upgraded, "kwargs"), "training")
	}
	return upgraded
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
	if function := config.Text(config.Object(entry, "config"), "function"); entry["class_name"] == "TFOpLambda" || entry["class_name"] == "SlicingOpLambda" {
		class, renamed, err := operations.FromKeras2(function, kwargs)
		if err != nil {
			u.err = cmp.Or(u.err, fmt.Errorf("layer %.100q: %w", config.Text(entry, "name"), err))
		}
		if list, ok := first.([]any); ok && len(list) == 1 && class != "Concatenate" && class != "Stack" {
			first = list[0]
		}
		entry["module"], entry["class_name"], entry["config"], kwargs = "keras.ops", class, config.Dict{}, renamed
	} else if list, ok := first.([]any); ok && len(list) == 1 {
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
				return config.Dict{"class_name": "__ellipsis__", "config": config.Dict{}}, true
			}
			return referenceOf(value)
		})
	}
	return values
}

// MarshalJSON writes a Reference as a file has it.
func (r Reference) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{r.Layer, r.Node, r.Output})
}
