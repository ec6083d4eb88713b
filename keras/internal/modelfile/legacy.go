package modelfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

func isLegacy(root *hdf5.Object) bool {
	return slices.ContainsFunc(root.Attrs(), func(name string) bool {
		return name == "model_config" || strings.HasPrefix(name, "layer_names")
	})
}

// textAttr returns the strings of an attribute, which is cut into numbered parts if it is long.
func textAttr(o *hdf5.Object, name string) (all []string, err error) {
	value, err := o.Attr(name)
	if !errors.Is(err, hdf5.ErrNotFound) {
		return value.Strings, err
	}
	for part := 0; ; part++ {
		if value, err = o.Attr(fmt.Sprint(name, part)); errors.Is(err, hdf5.ErrNotFound) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, value.Strings...)
	}
}

func (f *File) openLegacy() error {
	texts := map[string]string{}
	for _, name := range []string{"keras_version", "backend", "model_config", "training_config"} {
		parts, err := textAttr(f.weights, name)
		if err != nil {
			return err
		}
		texts[name] = strings.Join(parts, "")
	}
	f.Version, f.theano = texts["keras_version"], texts["backend"] == "theano"
	if texts["model_config"] == "" {
		return nil
	}
	var err error
	if f.Model, err = parseObject("model_config", []byte(texts["model_config"])); err != nil || texts["training_config"] == "" {
		return err
	}
	training, err := parseObject("training_config", []byte(texts["training_config"]))
	if err != nil {
		return err
	}
	f.Model["compile_config"] = asCompileConfig(training)
	return nil
}

// asCompileConfig renames a key of what the older formats call the training config, in place.
func asCompileConfig(training config.Dict) config.Dict {
	training["optimizer"] = training["optimizer_config"]
	delete(training, "optimizer_config")
	return training
}

// listed returns the children of a group that one of its attributes names.
func listed(group *hdf5.Object, attr string) (names []string, children []*hdf5.Object, err error) {
	if names, err = textAttr(group, attr); err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		child, err := group.Child(name)
		if err != nil {
			return nil, nil, err
		}
		children = append(children, child)
	}
	return names, children, nil
}

// ReadLegacy adds the weights of a model to values. There is one place for each
// of the model's own layers that has weights, with all variables under it, the
// trainable ones first. Places are matched by name, or else by their order.
func (f *File) ReadLegacy(places []Place, byName bool, values Values) error {
	root, err := f.weights.Child("model_weights")
	if errors.Is(err, hdf5.ErrNotFound) {
		root = f.weights
	} else if err != nil {
		return err
	}
	allNames, groups, err := listed(root, "layer_names")
	if err != nil {
		return err
	}
	var names []string
	var weights [][]storedValue
	for i, group := range groups {
		stored, err := listedWeights(group)
		if err != nil {
			return err
		}
		if len(stored) > 0 {
			names, weights = append(names, allNames[i]), append(weights, stored)
		}
	}
	if len(weights) != len(places) {
		return fmt.Errorf("the model has %d layers with weights, and the file has %d", len(places), len(weights))
	}
	for i, place := range places {
		if byName {
			if i = slices.Index(names, place.Name); i < 0 {
				return fmt.Errorf("it has no weights for layer %q", place.Name)
			}
		}
		if err := values.read(place.Variables, weights[i]); err != nil {
			return fmt.Errorf("layer %q: %w", place.Name, err)
		}
	}
	return nil
}

func (f *File) legacyOptimizer() ([]storedValue, error) {
	group, err := f.weights.Child("optimizer_weights")
	if errors.Is(err, hdf5.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return listedWeights(group)
}

func listedWeights(group *hdf5.Object) ([]storedValue, error) {
	_, datasets, err := listed(group, "weight_names")
	if err != nil {
		return nil, err
	}
	return xslices.TryMap(datasets, storedDataset)
}
