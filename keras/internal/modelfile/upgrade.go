package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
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

// IsModel reports whether an entry of a config is a Sequential or a Functional.
func IsModel(entry config.Dict) bool {
	return slices.Contains([]string{"Sequential", "Functional", "Model"}, config.Text(entry, "class_name")) ||
		config.Object(entry, "config")["input_layers"] != nil
}

// Upgrade returns the config of a model as the newest Keras 3 would have it,
// except that tensors are References and tuples among arguments are lists.
func Upgrade(model config.Dict, kerasVersion string) (config.Dict, error) {
	u := &upgrader{version: parseVersion(kerasVersion)}
	if kerasVersion == "" {
		u.version = versionOf(model)
	}
	if u.version.major < 2 {
		return nil, fmt.Errorf("it was written by Keras %d; load it with Keras 2 and save it again", u.version.major)
	}
	upgraded, _ := u.tree(withoutNumPy(model)).(config.Dict)
	return upgraded, u.err
}

// withoutNumPy unwraps the numbers and lists that Keras before 2.3 writes as {"type": "ndarray", "value": …}.
func withoutNumPy(tree any) any {
	return config.MapTree(tree, func(value any) (any, bool) {
		object, _ := value.(config.Dict)
		return object["value"], len(object) == 2 && object["type"] == "ndarray"
	})
}

// versionOf tells the version of a config that names none, by keys that later ones lack.
func versionOf(model config.Dict) version {
	v := written
	config.MapTree(model, func(value any) (any, bool) {
		switch settings, _ := value.(config.Dict); {
		case settings["init"] != nil && (settings["output_dim"] != nil || settings["nb_filter"] != nil):
			v = version{1, 0}
		case settings["batch_input_shape"] != nil && v.major > 2:
			v = version{2, 15}
		}
		return nil, false
	})
	return v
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
		markUsersLayer(entry)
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
	if u.version.major == 3 && u.version.minor <= 3 {
		u.err = cmp.Or(u.err, checkUses(settings, entries))
	}
}

// checkUses refuses a model with a use of a layer that nothing refers to. Keras 3.2
// writes each reference to a shared layer as one to its first use, and nothing tells which was meant.
func checkUses(settings config.Dict, entries map[string]config.Dict) error {
	used := map[Reference]bool{}
	config.MapLeaves([]any{settings["output_layers"], xslices.Map(slices.Collect(maps.Values(entries)), func(entry config.Dict) any {
		return entry["inbound_nodes"]
	})}, func(r Reference) any {
		used[Reference{Layer: r.Layer, Node: r.Node}] = true
		return r
	})
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		for node := 1; node < len(config.List(entries[name], "inbound_nodes")); node++ {
			if !used[Reference{Layer: name, Node: node}] {
				return fmt.Errorf("it does not say where the shared layer %.100q leads, which is a fault of Keras 3.2: "+
					"build the model again, load these weights into it, and save that", name)
			}
		}
	}
	return nil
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
