package layers

import "github.com/tfgopher/tfgopher/keras/internal/config"

// Marshal returns a layer's class and settings, without its weights, as the
// JSON that keras.layers.deserialize reads.
func Marshal(layer Layer) ([]byte, error) { return config.Marshal("layer", layer) }

// Unmarshal makes a new layer from the JSON of [Marshal] or of keras.layers.serialize.
func Unmarshal(data []byte) (Layer, error) {
	object, err := config.Parse(data)
	if err != nil {
		return nil, err
	}
	return registry.Decode(object)
}

// Classes returns a new layer of each class that [Unmarshal] knows.
func Classes() (list []Layer) {
	for _, class := range registry.Classes() {
		list = append(list, shallowCopy(class.Value))
	}
	return list
}
