package layers

import (
	"maps"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// encodeWithout is for a class that does not take all of the common settings in Python.
func encodeWithout(keys ...string) func(Layer) (config.Dict, error) {
	return func(layer Layer) (config.Dict, error) {
		settings, err := config.Encode(layer)
		for _, key := range keys {
			delete(settings, key)
		}
		return settings, err
	}
}

// encodeHashing writes the dtype of indices, which Python wants in place of a policy.
func encodeHashing(layer Layer) (config.Dict, error) {
	settings, err := config.Encode(layer)
	if err == nil && settings["output_mode"] == string(Indices) {
		settings["dtype"] = layer.base().Policy.hashDType().String()
	}
	return settings, err
}

// encodeLookup writes the present IDF weights, which may have come from a file of weights.
func encodeLookup(layer Layer) (config.Dict, error) {
	settings, err := config.Encode(layer)
	variables := layer.base().Variables()
	if err != nil || len(variables) == 0 {
		return settings, err
	}
	weights, err := tf.Values[float32](variables[0].Read(nil))
	if err != nil {
		return nil, err
	}
	end := layer.(interface{ VocabularySize() int }).VocabularySize()
	listed, _ := settings["vocabulary"].([]any)
	settings["idf_weights"], err = config.EncodeValue(weights[end-len(listed) : end])
	return settings, err
}

// decodeCategorical reads the older names of output modes.
func decodeCategorical[T any, P interface {
	*T
	Layer
}](settings config.Dict) (Layer, error) {
	if path, ok := settings["vocabulary"].(string); ok {
		return nil, invalid("its vocabulary is in the file %q, which loading does not open: save the model with Keras 3", path)
	}
	settings = maps.Clone(settings)
	switch settings["output_mode"] {
	case "binary":
		settings["output_mode"] = string(MultiHot)
	case "tf-idf":
		settings["output_mode"] = string(TFIDF)
	}
	layer := P(new(T))
	if lookup, ok := any(layer).(interface{ expectTokens(int) }); ok {
		count, _ := config.DecodeValue[int](settings["vocabulary_size"]) // Some versions leave it out.
		lookup.expectTokens(count)
	}
	return layer, config.Decode(settings, layer)
}

// encodeRandomContrast always writes a pair, since a lone number means something else to Keras 2.
func encodeRandomContrast(layer Layer) (config.Dict, error) {
	settings, err := config.Encode(layer)
	if factor := layer.(*RandomContrast).Factor; err == nil && len(factor) == 1 {
		settings["factor"], err = config.EncodeValue([]float64{0, factor[0]})
	}
	return settings, err
}

// decodeRandomContrast reads Keras 2's lone number, which goes both ways.
func decodeRandomContrast(settings config.Dict) (Layer, error) {
	l := &RandomContrast{}
	err := config.Decode(settings, l)
	if len(l.Factor) == 1 {
		l.Factor = append(l.Factor, l.Factor[0])
	}
	return l, err
}

// decodeRandomCrop knows Keras 2 by its lack of a data format.
func decodeRandomCrop(settings config.Dict) (Layer, error) {
	_, modern := settings["data_format"]
	l := &RandomCrop{alwaysResizes: !modern}
	return l, config.Decode(settings, l)
}

func encodeRandomCrop(layer Layer) (config.Dict, error) {
	if layer.(*RandomCrop).alwaysResizes {
		return nil, tf.Errorf(tf.Unimplemented, "Keras 2's RandomCrop resizes images outside training, and Keras 3's cannot: export the model, or save only its weights")
	}
	return config.Encode(layer)
}
