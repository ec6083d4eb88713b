package layers

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/tfgopher/tfgopher/keras/internal/anatomy"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

type class = config.Class[Layer]

var registry = config.NewRegistry[Layer]("layer", "keras.layers")

func init() {
	registry.Add(classes...)
	config.Codec(encodeLayer, registry.Decode)
	config.Codec(encodePolicy, decodePolicy)
}

func encodeLayer(layer Layer) (any, error) {
	if isNil(layer) {
		return nil, invalid("the layer is nil")
	}
	if model := anatomy.Of(layer.base()).Model; model != nil && model.Layer == layer {
		return model.Encode()
	}
	if foreign := anatomy.Of(layer.base()).Foreign; foreign != nil {
		return foreign.Encode()
	}
	if _, ok := layer.(*Signature); ok {
		return nil, errors.New("a Keras file cannot hold a loaded SavedModel: use Export, or SaveWeights")
	}
	return registry.Encode(inEffect(layer))
}

// Register lets files hold a layer of your own. The name is the one that Python
// has for its class: "Name", or "package>Name". Loading copies the prototype,
// which must not be built, and sets the fields that have keras tags. Each
// exported field needs one; `keras:"-"` leaves a field out of files.
func Register(name string, prototype Layer) error {
	if isNil(prototype) || prototype.base().shared.Load() != nil {
		return invalid("register %q: want a new layer as the prototype", name)
	}
	return registry.Register(name, shallowCopy(prototype))
}

// ClassName returns the name that Keras has for the class of a layer, or else the name of its type.
func ClassName(layer Layer) string {
	if isNil(layer) {
		return "nil"
	}
	if foreign := anatomy.Of(layer.base()).Foreign; foreign != nil {
		return foreign.Class
	}
	if class, ok := registry.ClassOf(layer); ok {
		return class.Name
	}
	return reflect.Indirect(reflect.ValueOf(layer)).Type().Name()
}

func encodePolicy(p Policy) (any, error) {
	return config.Dict{
		"module": "keras", "class_name": "DTypePolicy", "registered_name": nil,
		"config": config.Dict{"name": string(cmp.Or(p, Float32))},
	}, nil
}

func decodePolicy(value any) (Policy, error) {
	if object, ok := value.(config.Dict); ok {
		settings, _ := object["config"].(config.Dict)
		if name, ok := settings["name"].(string); ok && len(settings) == 1 {
			value = name
		}
	}
	name, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("expected the name of a dtype policy, got %s", config.Show(value))
	}
	_, _, err := Policy(name).dtypes()
	return Policy(name), err
}
